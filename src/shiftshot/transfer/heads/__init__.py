"""Heads, by name: each file here defines one `Head`."""
