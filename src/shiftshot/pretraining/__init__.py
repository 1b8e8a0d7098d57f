"""Models trained on single images, whose encoders become embeddings (thesis section 5.2)."""
