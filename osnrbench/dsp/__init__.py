"""The receiver's signal processing: clock, dispersion, equalisers, carrier, decisions and naming the format."""
