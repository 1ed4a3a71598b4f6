"""Other people's models, which label training pictures and are measured beside ours. None is shipped."""
