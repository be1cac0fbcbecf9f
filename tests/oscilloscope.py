"""A rough laboratory for the blind receiver: its own transmitter, fibre and oscilloscope, in plain NumPy.

It shares no code with osnrbench/optics. The field is made at 4 samples per symbol and then sampled at any rate.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage, signal
from scipy.stats import unitary_group

STEPS = 4  # per symbol
SIDES = {"QPSK": 2, "16QAM": 4, "64QAM": 8, "256QAM": 16}
SECONDS2_PER_PS_NM = 1e-3 * 1550e-9**2 / 299_792_458


@dataclass(frozen=True)
class Bench:
    """What is on the bench. Times are in symbols and bandwidths in symbol rates, unless the name has a unit."""

    format: str = "16QAM"  # or "OOK", "PAM4"
    symbols: int = 12_000
    baud_gbd: float = 28.0
    samples_per_symbol: float = 80 / 28
    snr_db: float = 18.0  # after an ideal matched filter
    roll_off: float | None = 0.2  # None for NRZ
    prbs: int | None = None  # the order of a repeating pattern
    q_delay: int = 37  # of Q against I, with a pattern
    y_delay: int = 211  # of Y against X, with a pattern
    transmitter_gain: float = 1.0  # of Q against I
    transmitter_phase_deg: float = 0.0
    transmitter_skew: float = 0.0
    leak_db: float | None = None  # the carrier, against the signal
    lit: int = 2  # polarisations that carry a signal
    dispersion_ps_nm: float = 0.0
    dgd: float = 0.0
    pdl_db: float = 0.0
    turn_rad: float = 0.0  # of the polarisation, over the capture
    neighbours: float | None = None  # their spacing
    offset_ghz: float = 0.3
    linewidth_khz: float = 200.0
    rows: int = 2  # polarisations that are recorded
    bandwidth: float | None = None  # of the receiver, at −3 dB
    receiver_gain: float = 1.0
    receiver_phase_deg: float = 0.0
    receiver_skew: float = 0.0  # of Q against I in X; Y has −0.6 of it
    xy_skew: float = 0.0
    clock_drift_ppm: float = 0.0  # from the start to the end
    jitter: float = 0.0  # the amplitude of three cycles of wander
    floor_db: float = -45.0  # the oscilloscope's noise density, against the signal's
    spurs_db: float | None = None  # at a quarter and an eighth of the sample rate
    full_scale: float | None = None  # in standard deviations; gives 8-bit counts, and clips
    seed: int = 0

    @property
    def sample_rate_gsps(self):
        return self.baud_gbd * self.samples_per_symbol


def _levels(bench, rng):
    """The symbols of both polarisations, at unit power."""
    count = bench.symbols
    if bench.format in ("OOK", "PAM4"):
        powers = rng.integers(2 if bench.format == "OOK" else 4, size=(2, count))
        symbols = np.sqrt(powers + 0.05) + 0j
    elif bench.prbs:
        side = SIDES[bench.format]
        bits = signal.max_len_seq(bench.prbs)[0].astype(int)
        lanes = range(int(np.log2(side)))
        pattern = sum(np.roll(bits, lane * (len(bits) // 5 + 1)) << lane for lane in lanes) * 2 - (side - 1)
        x = pattern + 1j * np.roll(pattern, bench.q_delay)
        symbols = np.stack([np.resize(x, count), np.resize(np.roll(x, bench.y_delay), count)])
    else:
        side = SIDES[bench.format]
        i, q = rng.integers(side, size=(2, 2, count)) * 2 - (side - 1)
        symbols = i + 1j * q
    return symbols / np.sqrt(np.mean(abs(symbols) ** 2))


def _pulse(bench, f):
    if bench.roll_off is None:
        shape = np.sinc(f) * np.exp(-0.35 * (f / 0.8) ** 2)
    else:
        shape = np.cos(np.pi / 2 * np.clip((abs(f) - 0.5) / bench.roll_off + 0.5, 0, 1))
    return shape / np.sqrt(STEPS * np.mean(shape**2))


def _unbalanced(field, f, gain, phase_deg, skews):
    angle = np.radians(phase_deg)
    q = gain * (field.imag * np.cos(angle) + field.real * np.sin(angle))
    if np.any(skews):
        q = fft.ifft(fft.fft(q) * np.exp(-2j * np.pi * f * np.reshape(skews, (-1, 1)))).real
    return field.real + 1j * q


def _noise(rng, shape):
    return rng.standard_normal((*shape, 2)).view(complex)[..., 0] / np.sqrt(2)


def _transmit(bench, rng, f):
    """The field at unit power per polarisation."""
    field = STEPS * fft.ifft(np.tile(fft.fft(_levels(bench, rng)), STEPS) * _pulse(bench, f))
    field = _unbalanced(field, f, bench.transmitter_gain, bench.transmitter_phase_deg, bench.transmitter_skew)
    field /= np.sqrt(np.mean(abs(field) ** 2))
    if bench.leak_db is not None:
        field += 10 ** (bench.leak_db / 20) * np.exp(2j * np.pi * rng.random((2, 1)))
    field[bench.lit :] = 0
    return field


def _propagate(bench, rng, f, spectrum):
    hertz = f * bench.baud_gbd * 1e9
    spectrum = spectrum * np.exp(-1j * np.pi * SECONDS2_PER_PS_NM * bench.dispersion_ps_nm * hertz**2)
    if bench.rows == 1 and bench.lit == 1:  # the polarisation controller is set
        return fft.ifft(spectrum)
    first, second, third = unitary_group.rvs(2, 3, random_state=rng)
    spectrum = first @ spectrum * np.exp(1j * np.pi * f * bench.dgd * np.array([[1], [-1]]))
    x, y = fft.ifft(second @ spectrum * np.array([[1], [10 ** (-bench.pdl_db / 20)]]))
    angle = np.linspace(0, bench.turn_rad, len(x))
    return third @ np.stack([x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)])


def _sample(bench, field):
    """The oscilloscope's clock, behind a filter against aliases."""
    count = int((bench.symbols - 2) * bench.samples_per_symbol)
    share = np.arange(count) / count
    times = np.arange(count) / bench.samples_per_symbol + 0.37
    times += 0.5e-6 * bench.clock_drift_ppm * bench.symbols * share * (share - 1)
    times += bench.jitter * np.sin(6 * np.pi * share)
    return np.stack([ndimage.map_coordinates(row, [times * STEPS], order=5, mode="grid-wrap") for row in field])


def capture(bench):
    """The waveform, of shape (rows, samples)."""
    rng = np.random.default_rng(bench.seed)
    f = fft.fftfreq(STEPS * bench.symbols, 1 / STEPS)
    steps = np.arange(len(f)) / STEPS
    spectrum = fft.fft(_transmit(bench, rng, f))
    if bench.neighbours:
        for side in -1, 1:
            shift = round(side * bench.neighbours * bench.symbols)
            spectrum += np.roll(fft.fft(_transmit(bench, rng, f)), shift, axis=1)
    field = _propagate(bench, rng, f, spectrum)
    field += _noise(rng, field.shape) * np.sqrt(STEPS * 10 ** (-bench.snr_db / 10))

    walk = np.sqrt(2 * np.pi * bench.linewidth_khz * 1e-6 / bench.baud_gbd / STEPS)
    phase = 2 * np.pi * bench.offset_ghz / bench.baud_gbd * steps + np.cumsum(walk * rng.standard_normal(len(f)))
    skews = bench.receiver_skew * np.array([1, -0.6])
    field = _unbalanced(field * np.exp(1j * phase), f, bench.receiver_gain, bench.receiver_phase_deg, skews)

    receiver = np.clip((min(bench.samples_per_symbol / 2, 1.7) - abs(f)) / 0.02, 0, 1).astype(complex)
    if bench.bandwidth:
        receiver *= signal.freqs(*signal.butter(4, bench.bandwidth, analog=True), worN=f)[1]
    late = np.exp(-2j * np.pi * f * np.array([[0], [bench.xy_skew]]))
    waveform = _sample(bench, fft.ifft(fft.fft(field) * receiver * late)[: bench.rows])

    waveform += _noise(rng, waveform.shape) * np.sqrt(bench.samples_per_symbol * 10 ** (bench.floor_db / 10))
    if bench.spurs_db is not None:
        for share in 1 / 4, 1 / 8 + 1e-3:
            waveform += 10 ** (bench.spurs_db / 20) * np.cos(2 * np.pi * share * np.arange(waveform.shape[1]))
    if bench.full_scale:
        parts = np.ascontiguousarray(waveform).view(float)
        counts = np.rint(parts * 128 / (bench.full_scale * parts.std()) + 130).clip(0, 255)
        waveform = counts.view(complex)
    return waveform
