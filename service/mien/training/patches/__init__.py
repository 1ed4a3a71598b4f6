"""What the networks that read a fine patch of each side of the face have in common."""
