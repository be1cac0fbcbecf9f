"""The baselines: estimators, training, compression and saved models."""
