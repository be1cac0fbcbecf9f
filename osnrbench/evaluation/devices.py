"""What a `--device` argument names."""

import torch

from osnrbench.errors import OsnrbenchError


def torch_device(name: str) -> torch.device:
    """The device called "cpu", "cuda", "cuda:1", "mps" and so on, once it is known to hold a tensor."""
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as failure:  # PyTorch raises each for some missing backend
        reason = str(failure).partition("\n")[0][:200]
        raise OsnrbenchError(f"the device {name!r} cannot be used: {reason}") from None
    return device
