"""Embedders, norms and small layers. Knows nothing about data or training."""
