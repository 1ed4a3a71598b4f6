"""The action units' names in FACS, for people to read."""

from mien.actions import units

TITLES = units.TITLES
