"""Model inputs made from stored signals: symbols in, arrays out."""
