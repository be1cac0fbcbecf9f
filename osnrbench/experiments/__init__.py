"""The papers' tables and figures, and ours that go beyond them. `catalogue.py` lists them.

Paper 1 is doi:10.1364/OE.412079, on an LSTM. Paper 2 is doi:10.1371/journal.pone.0333936, on SA-ResNet.
"""
