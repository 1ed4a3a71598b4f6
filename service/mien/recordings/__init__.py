"""Whole videos: files in one pass or in two, batches of them, and live sources."""
