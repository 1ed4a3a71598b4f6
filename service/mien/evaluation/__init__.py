"""Accuracy against labelled sets, with MediaPipe beside us where it is given."""
