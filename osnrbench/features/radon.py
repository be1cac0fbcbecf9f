"""`radon_N`: the Radon transform of the square root of the constellation's density, N pixels wide."""

import numpy as np

from osnrbench.features import images
from osnrbench.features.feature import Feature, check_size, image_axes


def sized(size: int) -> Feature:
    """The image with `size` pixels a side."""
    check_size("radon", size)
    axes = image_axes("radon", size)
    (offset_axis, _), (angle_axis, _) = axes
    offsets = (np.arange(size) + 0.5) * (2 * images.EXTENT / size) - images.EXTENT
    angles_deg = np.arange(size) * (360 / size)
    return Feature(
        f"radon_{size}",
        lambda symbols: images.Constellation(symbols).radon(size),
        "symbols",
        flops=lambda symbols: images.radon_flops(symbols, size),
        axes=axes,
        meaning="Radon transform of the square root of the density",
        coordinates={offset_axis: (offsets.tolist(), "1"), angle_axis: (angles_deg.tolist(), "degree")},
    )
