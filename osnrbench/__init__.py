"""An open benchmark for optical performance monitoring."""

__version__ = "0.1.0"
