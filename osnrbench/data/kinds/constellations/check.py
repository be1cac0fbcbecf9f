"""Whether the SNR that was measured on each example agrees with its label."""

import numpy as np

from osnrbench.data import catalogue, settings
from osnrbench.data.kinds.base import PhysicalCheck
from osnrbench.data.kinds.constellations import Constellations
from osnrbench.data.recipe import Recipe
from osnrbench.data.storage.examples import Examples
from osnrbench.optics.budget import closed_form_snr_db

SNR_TOLERANCE_DB = 0.5  # beyond sampling error
DISTORTION = 4e-3  # the most that the CMA's own error and phase noise add on the papers' links


def _like_the_papers(kind: Constellations, recipe: Recipe) -> bool:
    """Whether the closed form also bounds the SNR from below: no impairment exceeds the papers' worst."""
    papers = catalogue.official("constellations-links")
    worst = [vars(papers.extreme_links(name)[1]) for name in papers.links]
    ours = [vars(link) for name in recipe.links for link in recipe.extreme_links(name)]
    within = all(min(w[k] for w in worst) <= v <= max(w[k] for w in worst) for link in ours for k, v in link.items())
    return within and kind.cma_taps == 7


def against_closed_form(kind: Constellations, examples: Examples) -> PhysicalCheck:
    """Measured SNR less the closed form of the label."""
    labels = examples.labels
    baud_gbd = labels.get("baud_gbd", settings.default("baud_gbd"))
    expected = closed_form_snr_db(labels["osnr_db"], baud_gbd, labels.get("hybrid_error_deg", 0.0))
    slack = SNR_TOLERANCE_DB + 5 * 4.343 / np.sqrt(kind.symbols)
    bad = labels["snr_db"] > expected + slack + labels.get("pdl_db", 0.0)  # PDL favours one polarisation
    if _like_the_papers(kind, examples.recipe):
        distortion = DISTORTION * max(1, 20_000 / max(kind.symbols, 8192))
        bad |= (expected > 5) & (labels["snr_db"] < -10 * np.log10(10 ** (-expected / 10) + distortion) - slack)
    return PhysicalCheck(labels["snr_db"] - expected, bad)
