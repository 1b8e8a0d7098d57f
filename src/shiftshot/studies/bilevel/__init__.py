"""2L-Meta against its baselines."""
