"""`density_N`: the constellation's probability density, N pixels wide."""

import numpy as np

from osnrbench.features import images
from osnrbench.features.feature import Feature, check_size, image_axes


def sized(size: int) -> Feature:
    """The image with `size` pixels a side."""
    check_size("density", size)
    axes = image_axes("density", size)
    centres = (np.arange(size) + 0.5) * (2 * images.EXTENT / size) - images.EXTENT
    return Feature(
        f"density_{size}",
        lambda symbols: images.Constellation(symbols).density(size),
        "symbols",
        flops=lambda symbols: images.density_flops(symbols, size),
        axes=axes,
        meaning="probability per pixel, over -2 to 2",
        coordinates={name: (centres.tolist(), "1") for name, _ in axes},
    )
