"""Pictures of a dataset's signals."""

import numpy as np
from matplotlib.figure import Figure

from osnrbench.data import catalogue
from osnrbench.data.selection import Where
from osnrbench.data.source import Source
from osnrbench.evaluation.reports import figures


def draw(source: Source, split: str | None, where: Where) -> Figure:
    """One link of a split: by default, of the smallest split that is stored, or else of the smallest."""
    recipe, manifest = source.recipe, source.manifest()
    stored = [name for name in recipe.split_names if manifest and manifest.of(name)]
    split = split or min(stored or recipe.split_names, key=recipe.examples)
    links = source.labels(split, where)["link"]
    link = "default" if "default" in links else str(links[0])
    examples = source.examples([split], {**where, "link": link})
    figure = Figure(layout="constrained")
    recipe.kind.draw(figure, examples)
    figure.suptitle(f"{catalogue.identity(recipe)}, {split}" + f", link {link}" * (len(recipe.links) > 1))
    return figure


def constellations(traces: list[np.ndarray], titles: list[str]) -> Figure:
    """Densities of complex traces at unit power."""
    from osnrbench.features.images import EXTENT, Constellation

    columns = min(len(traces), 4)
    figure, axes = figures.new(
        3.8 * columns, 3.9 * -(-len(traces) // columns), -(-len(traces) // columns), columns, squeeze=False
    )
    for one in axes.ravel()[len(traces) :]:
        one.set_axis_off()
    for one, trace, title in zip(axes.ravel(), traces, titles, strict=False):
        one.imshow(
            np.sqrt(Constellation(trace).density(192)), origin="lower", cmap="magma", extent=[-EXTENT, EXTENT] * 2
        )
        one.set(xlabel="I", ylabel="Q", title=title)
        one.grid(False)
    return figure
