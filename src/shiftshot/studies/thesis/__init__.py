"""De Angeli's thesis, and this project's own additions to it."""
