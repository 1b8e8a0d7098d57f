"""Few-shot learning on any encoder: encoders, heads, a feature cache and one scoring loop."""
