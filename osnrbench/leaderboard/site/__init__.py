"""The static site: the tables, a page for each entry, and the manual."""
