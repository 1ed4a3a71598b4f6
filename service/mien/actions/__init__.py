"""Action units: how a face differs from the same face at rest."""
