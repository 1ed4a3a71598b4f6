"""Video files: in one pass or in two, one at a time or in batches."""
