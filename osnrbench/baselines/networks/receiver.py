"""The small network behind the blind receiver."""

import torch

from osnrbench.baselines.networks.noise_budget import NoiseBudget, Side
from osnrbench.features import demodulated


class Receiver(NoiseBudget):
    """Reads `demodulated`, and needs `baud_gbd` beside it."""

    noises = demodulated.NOISES
    residues = demodulated.RESIDUES

    def in_own_units(self, plain: torch.Tensor, side: Side) -> torch.Tensor:
        """Dispersion in ps/nm and DGD in ps, which the receiver measured without knowing the symbol rate."""
        dispersion, dgd_symbols, others = plain.split([1, 1, plain.shape[1] - len(demodulated.Line._fields)], 1)
        baud_gbd = side["baud_gbd"]
        return torch.cat(
            [dispersion * (demodulated.NOMINAL_GBD / baud_gbd) ** 2, dgd_symbols / baud_gbd * 1e3, others], 1
        )


NETWORK = Receiver
