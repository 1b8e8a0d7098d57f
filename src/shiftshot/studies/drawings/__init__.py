"""The training of the bundled model for drawings."""
