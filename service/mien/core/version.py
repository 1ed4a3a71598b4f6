"""The release, which records name."""

VERSION = "1.0.0"
