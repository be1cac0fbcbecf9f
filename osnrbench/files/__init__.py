"""Tables, arrays and settings on disk, atomic writes and locks."""
