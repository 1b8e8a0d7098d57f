"""The one training loop, its checkpoints, and evaluation. Knows no particular method."""
