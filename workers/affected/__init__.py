"""Which tests a save can affect."""
