"""A user's own signals: reading them, `predict`, `import` and `calibrate`."""
