"""Pictures of the VALID 3D heads, with exact labels."""
