"""Estimators without trained weights. Each module has `calibrate` and `Model`, and needs no PyTorch."""
