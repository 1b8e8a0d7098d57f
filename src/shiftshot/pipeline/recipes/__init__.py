"""How each kind of run is planned, trained and scored. The scripts in stages/ call these."""
