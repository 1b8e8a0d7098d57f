"""Tables, figures and the claims check, all built from `metrics/`."""
