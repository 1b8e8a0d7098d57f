"""What the bundled model for drawings is trained on, and how."""
