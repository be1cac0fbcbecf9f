"""Signals in, model inputs out. `feature.py` has the interface, and each feature is the module of its name."""
