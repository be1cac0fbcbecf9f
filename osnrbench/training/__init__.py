"""Training, compressing and saving models, for any PyTorch module.

`jobs` runs one recipe into one folder, `making` decides how the model is made, and `models` opens the result.
"""
