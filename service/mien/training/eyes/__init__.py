"""Trains the network that reads each eye and brow."""
