"""Trains the network that reads each half of the mouth."""
