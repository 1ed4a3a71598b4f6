"""Reads the sets that need a signed agreement, for those who hold one. docs/training.md gives the layouts."""
