"""Trunks that are chosen by name: each file here defines one `TrunkNetwork`."""
