"""The public functions: they resolve names to datasets and models, and read users' files."""
