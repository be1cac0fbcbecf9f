"""The README of a dataset folder."""

from osnrbench.data.catalogue import identity
from osnrbench.data.recipe import Recipe, Setting
from osnrbench.data.storage.layout import example_bytes, human_size, layout


def _setting(key: str, value: Setting) -> str:
    return f"`{key}` " + (f"{value[0]:g} to {value[1]:g}" if isinstance(value, tuple) else f"{value:g}")


def card(recipe: Recipe) -> str:
    receiver = (recipe.constellations or recipe.sequences or recipe).model_dump(mode="json")
    lines = [
        f"# {identity(recipe)}",
        "",
        recipe.description.strip(),
        "",
        "The data are simulated by osnrbench, and every label is exact by construction. Licence: MIT.",
        f"Recipe SHA-256: `{recipe.digest}`. `manifest.json` has the whole recipe, the shards",
        "that this folder holds and their checksums.",
        "",
        f"- Ranked split: {recipe.ranked_split or 'none'}",
        f"- Side information that a model may use: {', '.join(recipe.side_information) or 'none'}",
        "- OSNR in dB: " + ", ".join(f"{name} {low:g} to {high:g}" for name, (low, high) in recipe.formats.items()),
        "- Link: " + ", ".join(_setting(*item) for item in recipe.link.items()),
        "- Receiver: " + ", ".join(f"`{key}` {value}" for key, value in receiver.items()),
    ]
    for name, variant in recipe.links.items():
        if changes := [*variant.formats, *(_setting(*item) for item in variant.set.items())]:
            lines.append(f"- Link `{name}`: {', '.join(changes)}")
    lines += ["", "| Split | OSNR | Examples | Size |", "|---|---|---|---|"]
    for split in recipe.split_names:
        size = human_size(recipe.examples(split) * example_bytes(recipe))
        lines.append(f"| {split} | {recipe.splits[split].osnr} | {recipe.examples(split):,} | {size} |")
    lines += ["", "| Variable | Dimensions | Units | Meaning |", "|---|---|---|---|"]
    for name, variable in layout(recipe).items():
        lines.append(f"| `{name}` | {', '.join(variable.dimensions)} | {variable.units or ''} | {variable.meaning} |")
    lines += [
        "",
        'Shards are netCDF-4: `xarray.open_dataset(path, engine="h5netcdf")`, h5py and MATLAB read them.',
        "Outside xarray, multiply `symbols` or `samples` by their `scale_factor` attribute.",
    ]
    return "\n".join(lines) + "\n"
