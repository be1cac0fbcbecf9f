"""FLOPs and parameters of PyTorch modules and ONNX graphs."""
