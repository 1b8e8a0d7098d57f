"""`shiftshot repro`: DVC's own graph, with independent stages side by side."""
