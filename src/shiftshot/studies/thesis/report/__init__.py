"""The tables, the claims and the report on the thesis."""
