"""The second paper: 2L-Meta (Qin, Song and Jiang, 2023) and its baselines, across data sets."""
