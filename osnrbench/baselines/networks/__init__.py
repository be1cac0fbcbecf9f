"""The neural architectures. Each module's `NETWORK` is a subclass of `training.interface.Architecture`."""
