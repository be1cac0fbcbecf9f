"""A toy kind of dataset: symbols in white noise, with no link at all."""

import numpy as np

from osnrbench.data.kinds.base import Kind
from osnrbench.data.kinds.simulation import quantise
from osnrbench.data.variables import Variable
from osnrbench.signals.draws import Streams, complex_normal
from osnrbench.signals.symbols import draw_symbols


class Toy(Kind, table="toy"):
    length: int

    @property
    def signal(self):
        return "noisy"

    def arrays(self, recipe):
        return {"noisy": Variable("symbols in white noise", "i2", "1", (("time", self.length), ("iq", 2)))}

    def fill(self, recipe, link, format, keys, rows):
        for row, key in enumerate(keys):
            streams = Streams(key)
            sent = draw_symbols(streams("symbols"), format, self.length)[0]
            noise = complex_normal(streams("noise"), sent.shape, 10 ** (-rows["osnr_db"][row] / 10))
            rows["noisy"][row] = quantise(np.complex64(sent + noise), self.step(recipe), 16)
