"""From a planned capture to ADC counts: transmitter and fibre, noise, a moving cable, receiver, ADCs."""

import math

from osnrbench.data.kinds.simulation import quantise
from osnrbench.data.kinds.waveforms import LIMITS, Waveforms
from osnrbench.data.plan import Table
from osnrbench.optics import coherent, digitiser, network, polarisation, receiver
from osnrbench.optics.digitiser import SAMPLES_PER_SYMBOL, Digitiser
from osnrbench.optics.settings import Link
from osnrbench.signals.draws import Streams
from osnrbench.signals.formats import Format
from osnrbench.signals.fourier import frequencies

SLOWEST_CLOCK = 1 + LIMITS["clock_error_ppm"][0] * 1e-6  # its samples span the most symbols


def fill(kind: Waveforms, link: Link, format: Format, keys: list[str], rows: Table) -> None:
    """Simulate one waveform for each key."""
    symbols = math.ceil(kind.samples / SAMPLES_PER_SYMBOL / SLOWEST_CLOCK)
    rate_ghz = SAMPLES_PER_SYMBOL * link.baud_gbd
    step = digitiser.adc_step(kind.adc_bits)
    for row, key in enumerate(keys):
        streams = Streams(key)
        adcs = Digitiser(kind.samples, float(rows["bandwidth_baud"][row]), float(rows["clock_error_ppm"][row]))

        signal = coherent.propagate(link, format, symbols, streams).spectrum
        f_ghz = frequencies(signal.shape[1], rate_ghz)
        optical = signal + network.ase(streams("ase"), 2, f_ghz, link, float(rows["osnr_db"][row]))
        optical = polarisation.turn(optical, rate_ghz, float(rows["turning_krad_s"][row]), streams("turning"))
        electrical = receiver.detect(optical, link, streams)
        analogue = digitiser.sample(electrical, adcs, streams("clock"))
        rows["waveform"][row] = quantise(analogue, step, kind.adc_bits)
