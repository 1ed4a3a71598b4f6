"""Fits the test that tells a gesture from other motion of the head."""
