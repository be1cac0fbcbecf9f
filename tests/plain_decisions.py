"""Plain statements of the two kernels behind `decisions`. They take ordinary arrays, or those of `counting`."""

import numpy as np

from osnrbench.dsp import carrier, soft


def soft_decisions(symbols, rivals, priors, noise):
    """The equations at the head of `soft`, for `rivals` and their `priors` of shape (symbol, rival)."""
    error = symbols[:, None] - rivals
    z = (error.real**2 + error.imag**2) / noise
    weights = priors * np.exp(-z)
    background = np.pi * noise * soft.OUTLIERS
    density = background + weights.sum(axis=1)
    shares = weights / density[:, None]
    rest = background / density

    outward = (error.real * rivals.real + error.imag * rivals.imag) / abs(np.asarray(rivals))
    weighted_z = shares * z
    return {
        "mean": (shares * rivals).sum(axis=1) + rest * symbols,
        "radial": (shares * outward**2).sum(axis=1),
        "squared": weighted_z.sum(axis=1) + rest,
        "fourth": (weighted_z * z).sum(axis=1) + rest,
        "density": density,
        "shares": shares,
    }


def phase_path(table, radius, angle, stiffness):
    """The Viterbi search at the head of `carrier`: the best trial phase of each block, wrapped."""
    states = np.arange(carrier.ANGLES)
    jumps = np.arange(-carrier.LARGEST_JUMP, carrier.LARGEST_JUMP + 1)
    origins = (states[:, None] + jumps) % carrier.ANGLES
    score = table[0, states] * 0
    choices = []
    for start in range(0, len(radius), carrier.BLOCK):
        block = slice(start, start + carrier.BLOCK)
        arriving = score[origins] - stiffness * jumps**2
        best = arriving.max(axis=1)
        choices.append(origins[states, np.asarray(arriving == best[:, None]).argmax(axis=1)])
        score = best + table[radius[block, None], angle[block, None] + states].sum(axis=0)

    path = [int(np.asarray(score).argmax())]
    for choice in choices[:0:-1]:
        path.append(choice[path[-1]])
    return np.array(path[::-1])
