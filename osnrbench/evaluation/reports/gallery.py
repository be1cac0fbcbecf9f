"""Pictures of a dataset's signals."""

from matplotlib.figure import Figure

from osnrbench.data import catalogue
from osnrbench.data.selection import Where
from osnrbench.data.source import Source


def draw(source: Source, split: str | None, where: Where) -> Figure:
    """One link of a split: by default, of the smallest split that is stored, or else of the smallest."""
    recipe = source.recipe
    manifest = source.manifest()
    stored = [name for name in recipe.split_names if manifest and manifest.of(name)]
    split = split or min(stored or recipe.split_names, key=recipe.examples)
    links = source.labels(split, where)["link"]
    link = "default" if "default" in links else str(links[0])
    examples = source.examples([split], {**where, "link": link})
    figure = Figure(layout="constrained")
    recipe.kind.draw(figure, examples)
    title = f"{catalogue.identity(recipe)}, {split}"
    figure.suptitle(f"{title}, link {link}" if len(recipe.links) > 1 else title)
    return figure
