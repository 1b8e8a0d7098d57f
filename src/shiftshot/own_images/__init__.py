"""Few-shot recognition of a user's drawings and photographs: the classifier and its commands."""
