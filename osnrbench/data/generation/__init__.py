"""Simulating the shards that a folder lacks, with Dask."""
