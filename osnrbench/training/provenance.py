"""What a saved model was trained on, in the form that scores and `predict` compare their data with."""

from osnrbench.data import catalogue
from osnrbench.data.recipe import Recipe
from osnrbench.data.settings import ends
from osnrbench.data.source import Source
from osnrbench.evaluation.provenance import Provenance
from osnrbench.signals.formats import ordered
from osnrbench.training.data import extra_source
from osnrbench.training.saved import Card, Coverage, Span


def official_data(card: Card) -> Recipe | None:
    """The official recipe that a model learned from, or drew its extra captures like; None if it was another."""
    used = card.trained_on.dataset
    if used.version not in catalogue.versions(used.name):
        return None
    recipe = catalogue.official(used.name, used.version)
    source = Source(recipe, catalogue.default_folder(recipe))
    origin = extra_source(source, card.recipe) if card.trained_on.extra else source
    return recipe if origin.recipe.digest == used.recipe_sha256 else None


def _setting_span(recipe: Recipe, key: str) -> Span | None:
    """The range of a link setting over all links; None unless each one states it."""
    links = [recipe.settings(link) for link in recipe.links]
    if not all(key in link for link in links):
        return None
    values = [float(end) for link in links for end in ends(link[key])]
    return min(values), max(values)


def _derived(card: Card) -> Coverage:
    """A card of version 1 names only its dataset, so the rest is read from that dataset's recipe."""
    splits = () if card.trained_on.extra else (card.recipe.split,)
    recipe = official_data(card)
    if recipe is None:
        return Coverage(dataset=card.trained_on.dataset, splits=splits, symbols=card.recipe.symbols, simulated=True)

    # What `where` narrowed is left unknown.
    narrowed = set(card.trained_on.where)
    has_all_labels = not narrowed & {"format", "osnr_db"}
    osnrs_db = [end for limits in recipe.formats.values() for end in limits]
    spans = {key: _setting_span(recipe, key) for key in {"baud_gbd", *card.recipe.side} - narrowed}
    return Coverage(
        dataset=catalogue.identity(recipe),
        splits=splits,
        formats=None if "format" in narrowed else ordered(recipe.formats),
        osnr_db=(min(osnrs_db), max(osnrs_db)) if has_all_labels else None,
        baud_gbd=spans.get("baud_gbd"),
        symbols=card.recipe.symbols or recipe.kind.ranked_symbols,
        carrier_recovered=recipe.kind.carrier_recovered,
        osnr_db_by_format=dict(recipe.formats) if has_all_labels else None,
        side={key: span for key in card.recipe.side if (span := spans.get(key))},
        simulated=True,
    )


def provenance_of(card: Card) -> Provenance:
    """What a card says of its training rows."""
    coverage = card.trained_on.coverage or _derived(card)
    best = card.best_epoch or {}
    return Provenance(**dict(coverage), validation_mae_db=best.get("val_mae_db"))
