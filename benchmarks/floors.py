"""The floors that follow from labels alone, as recorded in datasets/*.floor.json.

    python benchmarks/floors.py [FOLDER]

Each is the error of the best estimator that measures a noise power and is told all else about the link, except
what the function named after the dataset leaves hidden. `osnrbench reproduce floor` measures those of the
papers' constellations on real examples. With FOLDER, the records are written there.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from osnrbench.data import catalogue, plan
from osnrbench.data.derived import BACK_TO_BACK_ERROR_DB
from osnrbench.data.kinds.waveforms.labels import osnr_ranges
from osnrbench.evaluation import floor, metrics
from osnrbench.evaluation.estimator import Estimates
from osnrbench.optics.budget import hybrid_noise
from osnrbench.optics.settings import REFERENCE_GHZ

EXAMPLES = 24_000  # so that the floor is known to under 1 %
DRAWS = 1000  # of what is hidden, for each example


@dataclass
class Hidden:
    """Draws for one example. The first of each is the truth, and the estimator knows only the others."""

    gains: np.ndarray
    others: np.ndarray
    range_db: tuple[float, float]


def sampling_error(rng, samples):
    """The mean power of so many complex Gaussian samples, over its expectation."""
    return rng.gamma(samples, 1 / samples, DRAWS)


def transceiver_noise(rng, recipe, example):
    """Relative to the signal, within the symbol rate: the truth, then draws given the back-to-back test."""
    low_db, high_db = recipe.link["transceiver_snr_db"]
    snr_db = rng.normal(example["measured_transceiver_snr_db"], BACK_TO_BACK_ERROR_DB, DRAWS).clip(low_db, high_db)
    snr_db[0] = example["transceiver_snr_db"]
    return 10 ** (-snr_db / 10)


def noise_gain_of_pdl(rng, recipe):
    """(1 + g·cos θ)/(1 − g²) in one polarisation, whose state lies at a random angle θ to the loss's axis."""
    ratio = 10 ** (rng.uniform(*recipe.link["pdl_db"], DRAWS) / 10)
    contrast = (ratio - 1) / (ratio + 1)
    return (1 + contrast * rng.uniform(-1, 1, DRAWS)) / (1 - contrast**2)


def sequences(rng, recipe, example):
    """Only sampling is hidden."""
    return Hidden(sampling_error(rng, recipe.kind.window), np.zeros(DRAWS), recipe.formats[example["format"]])


def constellations_field(rng, recipe, example):
    """Sampling, the PDL and the error of the back-to-back test are hidden."""
    gains = sampling_error(rng, recipe.kind.ranked_symbols) * noise_gain_of_pdl(rng, recipe)
    others = transceiver_noise(rng, recipe, example) + hybrid_noise(example["hybrid_error_deg"])
    return Hidden(gains, others * REFERENCE_GHZ / example["baud_gbd"], recipe.formats[example["format"]])


def waveforms(rng, recipe, example):
    """Both polarisations show the PDL, so only sampling and the error of the back-to-back test are hidden."""
    gains = sampling_error(rng, 2 * recipe.kind.samples)
    others = transceiver_noise(rng, recipe, example) * REFERENCE_GHZ / example["baud_gbd"]
    ranges_db = osnr_ranges(recipe.kind, recipe, np.array([example["format"]]), example["baud_gbd"])
    return Hidden(gains, others, tuple(ranges_db[:, 0]))


DATASETS = {
    "sequences-guard": sequences,
    "sequences-field": sequences,
    "constellations-field": constellations_field,
    "waveforms": waveforms,
}
METHODS = {
    sequences: "an estimator that knows the gain and the filters, and sees nothing but ASE in one window",
    constellations_field: "an estimator that is given the symbols sent, but not the PDL or the true transceiver noise",
    waveforms: "an estimator that measures the noise in every sample, but is not given the true transceiver noise",
}


def scores_by_link(name, examples=EXAMPLES):
    """The ideal estimator's scores on a larger draw of a dataset's ranked split."""
    recipe = catalogue.official(name)
    split = recipe.ranked_split
    larger = recipe.changed({f"splits.{split}.captures": examples // recipe.cells(split)})
    labels = plan.take(plan.table(larger, split), slice(None, None, recipe.rows_per_capture))

    rng = np.random.default_rng(0)
    estimates_db = np.empty(len(labels["id"]))
    for row in range(len(estimates_db)):
        example = {key: column[row] for key, column in labels.items()}
        hidden = DATASETS[name](rng, recipe, example)
        measured = hidden.gains[0] * (10 ** (-example["osnr_db"] / 10) + hidden.others[0])
        estimates_db[row] = floor.ideal_osnr_db(measured, hidden.gains[1:], hidden.others[1:], hidden.range_db)

    rows = {link: labels["link"] == link for link in recipe.links}
    return {link: metrics.score(plan.take(labels, own), Estimates(estimates_db[own])) for link, own in rows.items()}


def main(folder=None):
    for name, model in DATASETS.items():
        scores = scores_by_link(name)
        errors_db = [own["mae_db"] for own in scores.values()]
        overall_db = np.average(errors_db, weights=[own["n"] for own in scores.values()])
        print(f"{name:22} {overall_db:.3f} dB  {METHODS[model]}")
        if folder:
            floor.write(Path(folder) / floor.path_of(name).name, catalogue.official(name), scores, METHODS[model])


if __name__ == "__main__":
    main(*sys.argv[1:])
