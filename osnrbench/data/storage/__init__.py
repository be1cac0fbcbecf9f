"""A dataset folder: its manifest and shards, and reading examples from them."""
