"""Reads the sets that need a signed agreement, for those who hold one. benchmarks/accuracy.md gives the layouts."""
