"""The default tracker, and the networks that it runs on each face."""
