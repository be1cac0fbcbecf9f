"""Whether the SNR that was measured on each example agrees with its label."""

import numpy as np

from osnrbench.data import catalogue, settings
from osnrbench.data.kinds.base import PhysicalCheck
from osnrbench.data.kinds.constellations import Constellations
from osnrbench.data.recipe import Recipe
from osnrbench.data.storage.examples import Examples
from osnrbench.optics.budget import closed_form_snr_db, combined_db
from osnrbench.optics.coherent import MIN_EQUALISED
from osnrbench.signals.symbols import points

TOLERANCE_DB = 0.5  # beyond sampling error
SAMPLING_SIGMAS = 5  # passed by one example in three million
DB_PER_RELATIVE_ERROR = 10 / np.log(10)
PAPERS_DISTORTION_DB = 24  # the least signal over the CMA's own error and phase noise, on the papers' links
LEAST_BOUNDED_SNR_DB = 5  # below this the CMA's error grows with the noise, and no lower bound is claimed


def against_closed_form(kind: Constellations, examples: Examples) -> PhysicalCheck:
    """Measured SNR less the closed form of the label. No receiver can beat it, and the papers' come near it."""
    labels = examples.labels

    def setting(key: str) -> np.ndarray | float:
        return labels.get(key, settings.default(key))

    def closed_form(hybrid_error_deg: np.ndarray | float) -> np.ndarray:
        return closed_form_snr_db(
            labels["osnr_db"], setting("baud_gbd"), hybrid_error_deg, setting("transceiver_snr_db")
        )

    expected_db = closed_form(setting("hybrid_error_deg"))
    slack_db = TOLERANCE_DB + SAMPLING_SIGMAS * DB_PER_RELATIVE_ERROR / np.sqrt(kind.symbols)
    mean, square_mean = _first_moments(examples)

    # The mirror image of a format such as BPSK is partly that format again, and so need not count as noise.
    highest_db = closed_form(np.where(square_mean > 0.01, 0, setting("hybrid_error_deg"))) + slack_db
    highest_db += setting("pdl_db")  # which favours one polarisation
    highest_db += abs(setting("iq_imbalance_db"))  # which lifts the signal above the transceiver's noise
    highest_db -= 10 * np.log10(1 - mean**2)  # points with a mean hold a tone, which an equaliser can pick out
    lowest_db = _lowest_snr_db(kind, examples.recipe, expected_db) - slack_db

    contradicts = np.zeros(len(examples), bool)
    for name in ("snr_db", "snr_y_db")[: kind.polarisations]:
        contradicts |= (labels[name] > highest_db) | (labels[name] < lowest_db)
    return PhysicalCheck(labels["snr_db"] - expected_db, contradicts)


def _first_moments(examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """|E a| and |E a²| of each example's points at unit power. Both are 0 for QAM."""
    names, places = np.unique(examples.labels["format"], return_inverse=True)
    alphabets = [points(examples.recipe.format(str(name))) for name in names]
    mean = np.array([abs(alphabet.mean()) for alphabet in alphabets])
    square_mean = np.array([abs(np.mean(alphabet**2)) for alphabet in alphabets])
    return mean[places], square_mean[places]


def _lowest_snr_db(kind: Constellations, recipe: Recipe, expected_db: np.ndarray) -> np.ndarray:
    """The least SNR that can be believed; −inf unless the link and receiver are no worse than the papers'."""
    papers = catalogue.official("constellations-links")
    if not _no_worse_than(papers, kind, recipe):
        return np.full(len(expected_db), -np.inf)
    assert isinstance(papers.kind, Constellations)
    fewer_symbols = max(1, papers.kind.symbols / max(kind.symbols, MIN_EQUALISED))  # the CMA's error goes as 1/n
    lowest_db = combined_db(expected_db, PAPERS_DISTORTION_DB - 10 * np.log10(fewer_symbols))
    return np.where(expected_db > LEAST_BOUNDED_SNR_DB, lowest_db, -np.inf)


def _no_worse_than(papers: Recipe, kind: Constellations, recipe: Recipe) -> bool:
    """Whether every setting lies within those of the papers' links, and the equaliser is theirs or a better one."""
    assert isinstance(papers.kind, Constellations)
    if kind.equaliser_for(recipe) == "pilot":
        keys = set(settings.LINK_FIELDS) - set(settings.SHAPING_KEYS)
    elif kind.cma_taps == papers.kind.cma_taps and set(recipe.formats) <= set(papers.formats):
        keys = set(settings.LINK_FIELDS)
    else:
        return False
    theirs = [link for name in papers.links for link in papers.extreme_links(name)]
    ours = [link for name in recipe.links for link in recipe.extreme_links(name)]
    for key in keys:
        known = [getattr(link, key) for link in theirs]
        if not all(min(known) <= getattr(link, key) <= max(known) for link in ours):
            return False
    return True
