"""From public pictures to the files in models/. Needs the `train` extra."""
