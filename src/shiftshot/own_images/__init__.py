"""Few-shot recognition of a user's own drawings and photographs: the classifier and its commands."""
