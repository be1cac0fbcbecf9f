"""The README of a dataset folder."""

from osnrbench.data.catalogue import identity
from osnrbench.data.recipe import Recipe
from osnrbench.data.variables import human_size


def card(recipe: Recipe) -> str:
    """Markdown on what the dataset is, where it comes from, and how to read it without osnrbench."""
    ranges = [f"{format} {low:g} to {high:g}" for format, (low, high) in recipe.formats.items()]
    lines = [
        f"# {identity(recipe)}",
        "",
        recipe.description.strip(),
        "",
        *recipe.kind.card_lines(recipe),
        f"- OSNR in dB: {', '.join(ranges)}",
        f"- Ranked split: {recipe.ranked_split or 'none'}",
        f"- Side information that a model may use: {', '.join(recipe.side_information) or 'none'}",
        "",
        f"Recipe SHA-256: `{recipe.digest}`. `manifest.json` has the whole recipe, the shards",
        "that this folder holds and their checksums.",
        "",
        "| Split | OSNR | Examples | Size |",
        "|---|---|---|---|",
    ]
    for split in recipe.split_names:
        examples = recipe.examples(split)
        size = human_size(examples * recipe.example_bytes)
        lines.append(f"| {split} | {recipe.splits[split].osnr} | {examples:,} | {size} |")

    lines += ["", "| Variable | Dimensions | Units | Meaning |", "|---|---|---|---|"]
    for name, variable in recipe.variables.items():
        lines.append(f"| `{name}` | {', '.join(variable.dimensions)} | {variable.units or ''} | {variable.meaning} |")

    lines += [
        "",
        "Shards are netCDF-4, which xarray, h5py and MATLAB read. This opens one split:",
        "",
        "```python",
        f'paths = sorted(pathlib.Path(folder).rglob("{recipe.split_names[0]}-????????-????????.h5"))',
        'data = xarray.open_mfdataset(paths, engine="h5netcdf", combine="nested", concat_dim="example")',
        "```",
        "",
        f"Outside xarray, multiply `{recipe.kind.signal}` by its `scale_factor` attribute.",
    ]
    return "\n".join(lines) + "\n"
