"""The four pipelines: the settings, recipes and report of each."""
