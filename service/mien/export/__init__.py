"""Results as files: JSON Lines and overlays."""
