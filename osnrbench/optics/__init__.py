"""The physics: arrays in, arrays out, no I/O. Start reading at `coherent` or `monitor`."""
