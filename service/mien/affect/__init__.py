"""Gestures, cues and states: Livingston (2012), chapter VI."""
