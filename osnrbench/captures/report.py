"""What a calibration found, for its folder and for the terminal."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from osnrbench.baselines.classical import noise_curve
from osnrbench.baselines.classical.noise_curve.curve import rate_scale, to_db
from osnrbench.baselines.classical.noise_curve.setups import Setup

FILE = "calibration.json"
# The leave-one-out error is of captures with at least this share of ASE in their noise. Above that OSNR, errors
# grow without bound however good the calibration is, and the intervals say so.
LEAST_ASE_SHARE = 0.25
FLOOR_SIGNIFICANCE = 2.0  # standard deviations by which the floor must exceed zero to be reported


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _capture(setup: Setup, capture: np.void, files: Mapping[int, str]) -> dict[str, Any]:
    reading_db = to_db(setup.curve.read(capture["noise"]) / rate_scale(setup.baud_gbd)) if setup.curve else math.nan
    return {
        "file": files[int(capture["capture"])],
        "osnr_db": float(capture["osnr_db"]),
        "snr_db": to_db(capture["noise"]),
        "residual_db": _finite(reading_db - capture["osnr_db"]),
        "leave_one_out_db": _finite(capture["left_out_db"] - capture["osnr_db"]),
        "fits": bool(capture["fits"]),
    }


def _curve(setup: Setup) -> dict[str, Any]:
    curve = setup.curve
    assert curve
    floor = curve.mean("floor")
    has_floor = floor > FLOOR_SIGNIFICANCE * math.sqrt(curve.mean("floor_variance"))
    ase_at_unit_osnr = curve.mean("slope") * rate_scale(setup.baud_gbd)
    scored_up_to_db = to_db(floor * LEAST_ASE_SHARE / (1 - LEAST_ASE_SHARE) / ase_at_unit_osnr)
    scored = setup.fitting[setup.fitting["osnr_db"] <= scored_up_to_db]
    errors_db = abs(scored["left_out_db"] - scored["osnr_db"])
    errors_db = errors_db[~np.isnan(errors_db)]
    return {
        "a": ase_at_unit_osnr,
        "b": floor,
        "slope_over_textbook": curve.mean("slope") if setup.baud_gbd else None,
        "transceiver_snr_db": to_db(floor) if has_floor else None,
        "leave_one_out_mae_db": _finite(errors_db.mean()) if len(errors_db) else None,
        "leave_one_out_up_to_db": _finite(scored_up_to_db),
        "highest_osnr_db": _finite(noise_curve.highest_osnr_db(setup)),
    }


def report(model: noise_curve.Model, files: Mapping[int, str]) -> dict[str, Any]:
    """Each set-up's curve and captures, as JSON. `files` names each of the dataset's captures."""
    setups = [
        {
            "format": setup.format,
            "baud_gbd": setup.baud_gbd,
            "from_waveforms": setup.from_waveforms,
            "calibrated": setup.curve is not None,
            "shared": setup.shared,
            **(_curve(setup) if setup.curve else {}),
            "captures": [_capture(setup, capture, files) for capture in setup.captures],
        }
        for setup in model.setups
    ]
    return {"setups": setups}
