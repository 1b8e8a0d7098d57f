"""One file for each command of `shiftshot`."""
