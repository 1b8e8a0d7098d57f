"""The report on the benchmark of real domains."""
