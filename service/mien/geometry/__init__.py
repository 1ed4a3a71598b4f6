"""Landmark schemes, crops and head pose."""
