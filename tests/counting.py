"""Arrays that count the floating-point operations done on them, as a check on the FLOPs that features state."""

import numpy as np

COMPLEX_FLOPS = {np.multiply: 6, np.absolute: 4, np.conjugate: 0}  # any other operation is one for each part


class Tally:
    """Give it arrays with `watch`, calculate with NumPy's operators, then read `flops`."""

    def __init__(self):
        self.flops = 0
        tally = self

        class Watched(np.ndarray):
            def __array_ufunc__(self, ufunc, method, *inputs, **options):
                plain = [np.asarray(one) for one in inputs]
                result = getattr(ufunc, method)(*plain, **options)
                complex_inputs = sum(map(np.iscomplexobj, plain))
                each = 2 if complex_inputs else 1
                if complex_inputs == len(plain):
                    each = COMPLEX_FLOPS.get(ufunc, 2)
                tally.flops += each * (plain[0].size if method == "reduce" else np.size(result))
                return np.asarray(result).view(Watched)

        self._watched = Watched

    def watch(self, array):
        return np.asarray(array).view(self._watched)
