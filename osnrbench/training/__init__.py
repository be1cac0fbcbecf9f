"""The training loop, folds, compression and saved models, for any PyTorch module."""
