"""Noise budgets in closed form: the OSNR of a line of amplifiers, and the SNR after DSP that an OSNR gives."""

import numpy as np

from osnrbench.optics.settings import LOSS_DB_KM, REFERENCE_GHZ

Values = np.ndarray | float

PHOTON_J = 6.62607015e-34 * 299_792_458 / 1550e-9  # hν at 1550 nm
# One photon per second and hertz, in the reference bandwidth: hν·B = −57.96 dBm.
QUANTUM_NOISE_DBM = 10 * np.log10(PHOTON_J * REFERENCE_GHZ * 1e9 / 1e-3)


def combined_db(*ratios_db: Values) -> np.ndarray:
    """Signal over the sum of independent noises, from signal over each: 1/SNR = Σ 1/SNRᵢ."""
    return -10 * np.log10(sum(10 ** (-np.asarray(ratio_db) / 10) for ratio_db in ratios_db))


def span_count(distance_km: Values, span_km: Values) -> np.ndarray:
    """Into how many equal spans, none longer than `span_km`, a distance is cut."""
    return np.maximum(1, np.ceil(np.divide(distance_km, span_km)))


def amplified_osnr_db(launch_dbm: Values, noise_figure_db: Values, distance_km: Values, span_km: Values) -> np.ndarray:
    """OSNR = P/(N·F·G·hν·B), after N equal spans whose amplifiers have noise figure F and the span's loss as gain G."""
    spans = span_count(distance_km, span_km)
    gain_db = LOSS_DB_KM * distance_km / spans
    return launch_dbm - (10 * np.log10(spans) + noise_figure_db + gain_db + QUANTUM_NOISE_DBM)


def gsnr_db(osnr_db: float, baud_gbd: float, nonlinear_snr: float) -> float:
    """Signal over ASE and nonlinear noise in 12.5 GHz, from the linear nonlinear SNR within the symbol rate."""
    return float(combined_db(osnr_db, 10 * np.log10(nonlinear_snr * baud_gbd / REFERENCE_GHZ)))


def hybrid_noise(hybrid_error_deg: Values) -> np.ndarray:
    """The relative power of the mirror image that a hybrid error adds and dispersion compensation scatters."""
    return np.tan(np.radians(hybrid_error_deg) / 2) ** 2


def closed_form_snr_db(
    osnr_db: Values, baud_gbd: Values, hybrid_error_deg: Values = 0.0, transceiver_snr_db: Values = np.inf
) -> np.ndarray:
    """1/SNR = (baud / 12.5 GHz)/OSNR + tan²(hybrid error / 2) + 1/transceiver SNR, which other impairments lower."""
    ase = baud_gbd / REFERENCE_GHZ / 10 ** (np.asarray(osnr_db) / 10)
    transceiver = 10 ** (-np.asarray(transceiver_snr_db) / 10)
    return -10 * np.log10(ase + hybrid_noise(hybrid_error_deg) + transceiver)
