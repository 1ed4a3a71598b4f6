"""Finds windows that may hold a face: Livingston (2012), chapters IV and V."""
