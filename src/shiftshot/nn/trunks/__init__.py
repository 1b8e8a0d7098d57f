"""Trunks that are chosen by name: each file here defines one `TrunkNetwork`."""

from shiftshot.nn.trunks._frozen import freeze_norms_of_subclasses

freeze_norms_of_subclasses()
