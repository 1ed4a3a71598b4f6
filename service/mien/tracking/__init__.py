"""Follows each face from frame to frame."""
