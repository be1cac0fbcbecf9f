"""What a saved model was trained on, in the form that scores and `predict` compare their data with."""

from osnrbench.data import catalogue
from osnrbench.data.recipe import Recipe
from osnrbench.data.settings import ends
from osnrbench.data.source import Source
from osnrbench.evaluation.provenance import Provenance
from osnrbench.signals.formats import ordered
from osnrbench.training.data import extra_source
from osnrbench.training.saved import Card


def official_data(card: Card) -> Recipe | None:
    """The official recipe that a model learned from, or drew its extra captures like; None if it was another."""
    used = card.trained_on.dataset
    if used.version not in catalogue.versions(used.name):
        return None
    recipe = catalogue.official(used.name, used.version)
    source = Source(recipe, catalogue.default_folder(recipe))
    origin = extra_source(source, card.recipe) if card.trained_on.extra else source
    return recipe if origin.recipe.digest == used.recipe_sha256 else None


def _derived(card: Card) -> Provenance:
    """A card of version 1 names only its dataset, so the rest is read from that dataset's recipe."""
    splits = () if card.trained_on.extra else (card.recipe.split,)
    recipe = official_data(card)
    if recipe is None:
        return Provenance(card.trained_on.dataset, splits, symbols=card.recipe.symbols)
    chosen = set(card.trained_on.where)
    osnrs_db = [end for limits in recipe.formats.values() for end in limits]
    links = [recipe.settings(link) for link in recipe.links]
    rates_gbd = [float(end) for link in links if "baud_gbd" in link for end in ends(link["baud_gbd"])]
    return Provenance(
        dataset=catalogue.identity(recipe),
        splits=splits,
        formats=None if "format" in chosen else ordered(recipe.formats),
        osnr_db=None if chosen & {"format", "osnr_db"} else (min(osnrs_db), max(osnrs_db)),
        baud_gbd=None if "baud_gbd" in chosen or not rates_gbd else (min(rates_gbd), max(rates_gbd)),
        symbols=card.recipe.symbols or recipe.kind.ranked_symbols,
        carrier_recovered=recipe.kind.carrier_recovered,
    )


def provenance_of(card: Card) -> Provenance:
    """What a card says of its training rows."""
    coverage = card.trained_on.coverage
    return Provenance(**dict(coverage)) if coverage else _derived(card)
