"""Encoded images and arrays in, grey pixels out."""
