"""The blind receiver on waveforms from OptiCommPy's transmitter and fibre, and against OptiCommPy's own DSP.

python benchmarks/receiver_peer.py accuracy [--count 200] [--seed 0] [--cache FOLDER]
python benchmarks/receiver_peer.py speed
"""

import os

from measure import ONE_THREAD

os.environ.update(ONE_THREAD)

import argparse
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
from optic.comm.modulation import grayMapping
from optic.dsp.carrierRecovery import bps
from optic.dsp.core import firFilter, pnorm, pulseShape
from optic.dsp.equalization import edc, mimoAdaptEqualizer
from optic.models.channels import linearFiberChannel
from optic.models.tx import simpleWDMTx
from optic.utils import parameters
from scipy import ndimage, signal
from scipy.stats import unitary_group

from osnrbench.dsp.receiver import receive

ORDERS = {"QPSK": 4, "16QAM": 16, "64QAM": 64}
LIMIT_DB = {"QPSK": 4.9, "16QAM": 11.1, "64QAM": 16.5}  # the SNR at a bit error ratio of 4e-2
EQUALISERS = {"default": {}, "fastest": {"domain": "time", "blockSize": 32}}  # settings of its CMA
STEPS = 4  # samples per symbol in the transmitter and the fibre
PS_NM_KM = 17.0


@dataclass
class Link:
    format: str
    symbols: int
    baud_gbd: float
    samples_per_symbol: float
    roll_off: float
    distance_km: float
    offset_ghz: float
    snr_db: float
    seed: int


def settings(**values):
    holder = parameters()
    vars(holder).update(values)
    return holder


def draw_link(rng):
    format = str(rng.choice(list(ORDERS)))
    return Link(
        format=format,
        symbols=int(rng.choice([16_384, 32_768])),
        baud_gbd=rng.uniform(10, 96),
        samples_per_symbol=rng.integers(16, 33) / 8,
        roll_off=rng.uniform(0.05, 0.5),
        distance_km=rng.uniform(0, 2000),
        offset_ghz=rng.uniform(-2, 2),
        snr_db=rng.uniform(LIMIT_DB[format] + 1, 25),
        seed=int(rng.integers(2**31)),
    )


def pulse(link, samples_per_symbol):
    taps = 128 * samples_per_symbol + 1
    return pulseShape(settings(pulseType="rrc", SpS=samples_per_symbol, nFilterTaps=taps, rollOff=link.roll_off))


def fibre(link, samples_per_symbol):
    rate = link.baud_gbd * 1e9
    return settings(L=link.distance_km, D=PS_NM_KM, alpha=0, Fc=193.414e12, Fs=samples_per_symbol * rate, Rs=rate)


def simulate(link):
    """The waveform (2, samples), and the symbols sent (2, symbols)."""
    order = ORDERS[link.format]
    transmitter = settings(
        M=order,
        Rs=link.baud_gbd * 1e9,
        SpS=STEPS,
        nBits=int(link.symbols * np.log2(order)),
        nFilterTaps=128 * STEPS + 1,
        pulseRollOff=link.roll_off,
        mzmScale=0.25,
        laserLinewidth=100e3,
        nChannels=1,
        nPolModes=2,
        seed=link.seed,
        prgsBar=False,
    )
    field, sent, _ = simpleWDMTx(transmitter)
    field = linearFiberChannel(field, fibre(link, STEPS)).T

    rng = np.random.default_rng(link.seed)
    field = unitary_group.rvs(2, random_state=rng) @ pnorm(field)
    noise = rng.standard_normal((*field.shape, 2)).view(complex)[..., 0]
    field += noise * np.sqrt(STEPS / 2 * 10 ** (-link.snr_db / 10))
    field *= np.exp(2j * np.pi * link.offset_ghz / link.baud_gbd / STEPS * np.arange(field.shape[1]))
    waveform = signal.resample(field, round(link.symbols * link.samples_per_symbol), axis=1)
    return waveform.astype(np.complex64), sent[:, :, 0].T


def true_snr_db(symbols, sent):
    """The SNR of carrier-free symbols against those sent."""
    correlations = np.stack([signal.correlate(row, symbols, "full") for row in sent])
    row, place = np.unravel_index(abs(correlations).argmax(), correlations.shape)
    reference = np.roll(sent[row], len(symbols) - 1 - place)[: len(symbols)]
    # A slip of a quarter turn is not noise: every receiver is forgiven it.
    angles = np.angle(ndimage.uniform_filter1d(symbols * reference.conj(), 201))
    reference = reference * 1j ** np.rint(angles / (np.pi / 2))
    gain = np.vdot(reference, symbols) / np.vdot(reference, reference)
    return 10 * np.log10(np.mean(abs(gain * reference) ** 2) / np.mean(abs(symbols - gain * reference) ** 2))


def cached_waveform(link, folder):
    if folder is None:
        return simulate(link)[0]
    path = folder / f"{link.seed}.npy"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        np.save(path, simulate(link)[0])
    return np.load(path)


def accuracy(count, seed, cache):
    """Only the sample rate is given. The true SNR is that of the noise added, so every penalty counts as error."""
    rng = np.random.default_rng(seed)
    right = wrong = 0
    rates_ppm, dispersions, snrs_db, seconds = [], [], [], []
    for link in [draw_link(rng) for _ in range(count)]:
        waveform = cached_waveform(link, cache)
        start = time.process_time()
        found = receive(waveform, link.baud_gbd * link.samples_per_symbol)
        seconds.append(time.process_time() - start)
        names = [verdict.format for verdict in found.verdicts]
        right += names == [link.format] * 2
        wrong += any(name not in (None, link.format) for name in names)
        if names != [link.format] * 2:
            print(link, [verdict.format or verdict.reason for verdict in found.verdicts], flush=True)
        if found.named:
            dispersion = link.distance_km * PS_NM_KM
            rates_ppm.append(1e6 * (found.baud_gbd / link.baud_gbd - 1))
            dispersions.append((found.dispersion_ps_nm - dispersion) / max(200, 0.02 * dispersion))
            snrs_db += [verdict.snr_db - link.snr_db for verdict in found.verdicts if verdict.format]
    print(f"{count} waveforms: both polarisations right in {right}, a wrong format in {wrong}")
    print(f"symbol rate: worst error {np.max(np.abs(rates_ppm)):.1f} ppm")
    print(f"dispersion: worst error {np.max(np.abs(dispersions)):.0%} of the allowance (200 ps/nm or 2 %)")
    errors_db = np.abs(snrs_db)
    print(f"SNR and GSNR: MAE {errors_db.mean():.3f} dB, bias {np.mean(snrs_db):+.3f}, worst {errors_db.max():.2f}")
    print(f"CPU time: median {np.median(seconds):.2f} s, 95th percentile {np.quantile(seconds, 0.95):.2f} s")


def peer(waveform, link, equaliser):
    """OptiCommPy's receiver, told the pulse, the fibre, the offset and the format."""
    steps = np.arange(waveform.shape[1]) / 2
    samples = (waveform * np.exp(-2j * np.pi * link.offset_ghz / link.baud_gbd * steps)).T
    samples = pnorm(edc(firFilter(pulse(link, 2), samples), fibre(link, 2)))
    order = ORDERS[link.format]
    cma = settings(nTaps=15, SpS=2, alg=["cma"], mu=[1e-3], M=order, prgsBar=False, **equaliser)
    symbols = pnorm(mimoAdaptEqualizer(samples, cma))
    phases = bps(symbols, 32, pnorm(grayMapping(order, "qam")), 64)
    return (symbols * np.exp(1j * np.unwrap(4 * phases, axis=0) / 4)).T


def speed():
    """Only the second half of the peer's output is scored, by when its equaliser has converged."""
    for format, snr_db in ("QPSK", 12), ("16QAM", 18), ("64QAM", 24):
        link = Link(format, 40_000, 32, 2, roll_off=0.1, distance_km=500, offset_ghz=0.2, snr_db=snr_db, seed=1)
        waveform, sent = simulate(link)
        jobs = {"osnrbench": partial(receive, waveform, 2 * link.baud_gbd, link.baud_gbd)}
        jobs |= {name: partial(peer, waveform, link, equaliser) for name, equaliser in EQUALISERS.items()}
        results = {name: job() for name, job in jobs.items()}  # the first call compiles
        rounds = [[timeit(job, timer=time.process_time, number=1) for job in jobs.values()] for _ in range(9)]
        ours, *theirs = np.median(rounds, axis=0)

        our_db = np.mean([true_snr_db(verdict.symbols, sent) for verdict in results["osnrbench"].verdicts])
        print(f"{format} at {snr_db} dB: osnrbench {ours:.3f} s, {our_db:.2f} dB")
        for name, seconds in zip(EQUALISERS, theirs, strict=True):
            their_db = np.mean([true_snr_db(row[20_000:-500], sent) for row in results[name]])
            print(f"  OptiCommPy, {name} CMA: {seconds:.3f} s, {their_db:.2f} dB; time ratio {ours / seconds:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["accuracy", "speed"])
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the waveforms")
    arguments = parser.parse_args()
    if arguments.job == "speed":
        speed()
    else:
        accuracy(arguments.count, arguments.seed, arguments.cache)
