"""The recipes for the landmark network and the proposal network."""
