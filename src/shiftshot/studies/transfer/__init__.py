"""The benchmark on real domains."""
