"""Measurements on trained models. Nothing here trains an embedder."""
