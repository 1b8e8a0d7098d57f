"""Finding, decoding and framing a user's pictures."""
