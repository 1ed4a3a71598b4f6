"""The release, which records name."""

VERSION = "1.1.0"
