"""Labels that follow from a capture's link settings, and so are planned without any signal.

A kind asks for them in `Kind.derived_labels`, and a recipe by listing them as side information. Each is rounded,
because machines differ in the last bit of a logarithm and planned labels must be equal everywhere.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from osnrbench.data.settings import LINK_FIELDS
from osnrbench.data.variables import Variable
from osnrbench.optics.settings import entropy_of

if TYPE_CHECKING:
    import numpy as np

    from osnrbench.signals.formats import Format

DECIMALS = 4
BACK_TO_BACK_ERROR_DB = 0.2  # the standard deviation of a back-to-back test of a transceiver's SNR


@dataclass(frozen=True)
class Captures:
    """What a derived label may read of some captures of one link and format."""

    format: Format
    setting: Callable[[str], np.ndarray]  # the drawn values of a link setting
    shares: Callable[[], np.ndarray]  # uniform values in [0, 1), of this label's own stream


@dataclass(frozen=True)
class Derived:
    """A label, and how to compute it for each capture."""

    variable: Variable
    compute: Callable[[Captures], np.ndarray]


def _entropy(captures: Captures) -> np.ndarray:
    import numpy as np

    asked = np.stack([captures.setting(key) for key in ("shaping", "entropy_bit", "entropy_share")], axis=1)
    distinct, places = np.unique(asked, axis=0, return_inverse=True)
    return np.array([entropy_of(captures.format, *settings) for settings in distinct.tolist()])[places.ravel()]


def _dispersion(captures: Captures) -> np.ndarray:
    return captures.setting("distance_km") * captures.setting("dispersion_ps_nm_km")


def _dgd(captures: Captures) -> np.ndarray:
    return captures.setting("pmd_ps_sqrt_km") * captures.setting("distance_km") ** 0.5


def _measured_transceiver_snr(captures: Captures) -> np.ndarray:
    from scipy.special import ndtri

    # A transceiver without noise reads as the best that a recipe may state, since no network can take infinity.
    true_db = captures.setting("transceiver_snr_db").clip(max=LINK_FIELDS["transceiver_snr_db"].metadata["high"])
    gaussian = ndtri(captures.shares().clip(min=2.0**-54))
    return true_db + BACK_TO_BACK_ERROR_DB * gaussian


DERIVED = {
    "entropy_bit": Derived(Variable("label: entropy per symbol and polarisation", units="bit"), _entropy),
    "dispersion_ps_nm": Derived(Variable("label: accumulated chromatic dispersion", units="ps/nm"), _dispersion),
    "dgd_ps": Derived(Variable("label: differential group delay", units="ps"), _dgd),
    "measured_transceiver_snr_db": Derived(
        Variable("the transceiver's SNR as a back-to-back test gives it, with a 0.2 dB error", units="dB"),
        _measured_transceiver_snr,
    ),
}


def with_amplifiers(loaded_osnr_db: np.ndarray, setting: Callable[[str], np.ndarray]) -> np.ndarray:
    """The OSNR label where the line's amplifiers add their ASE to that which is loaded at the receiver."""
    import numpy as np

    from osnrbench.optics import budget

    noise_figure_db = setting("noise_figure_db")
    line_db = budget.amplified_osnr_db(
        setting("launch_dbm"), noise_figure_db, setting("distance_km"), setting("span_km")
    )
    line_db = np.where(noise_figure_db > 0, line_db, np.inf)  # a list of values may turn them off
    return budget.combined_db(loaded_osnr_db, line_db).round(DECIMALS)


def column(name: str, captures: Captures) -> np.ndarray:
    """One derived label of some captures."""
    return DERIVED[name].compute(captures).round(DECIMALS)
