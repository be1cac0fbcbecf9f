"""Croissant 1.0 metadata for a published dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from osnrbench.data.catalogue import identity
from osnrbench.data.recipe import Recipe
from osnrbench.data.sharing.addresses import published_folder

LABELS = "labels.csv"
NOT_STATED = "Not stated"
_TERMS = """citeAs column extract field fileProperty fileObject fileSet format includes isLiveDataset jsonPath
    key md5 parentField path recordSet references regex repeated replace samplingRate separator source
    subField transform equivalentProperty""".split()
CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS},
}
_MEDIA = {"h5": "application/x-hdf5", "csv": "text/csv", "json": "application/json", "md": "text/markdown"}


@dataclass(frozen=True)
class Publisher:
    """What only the person who publishes a dataset can say of it."""

    url: str | None = None  # where it will be served
    creators: Sequence[str] = ()
    licence: str | None = None


def _field(name: str, meaning: str, dtype: str) -> dict[str, Any]:
    """One column of the table of labels."""
    return {
        "@type": "cr:Field",
        "@id": f"labels/{name}",
        "name": name,
        "description": meaning,
        "dataType": "sc:Text" if dtype == "str" else "sc:Integer" if dtype.startswith("i") else "sc:Float",
        "source": {"fileObject": {"@id": LABELS}, "extract": {"column": name}},
    }


def _file(name: str, checksum: str, url: str | None) -> dict[str, Any]:
    return {
        "@type": "cr:FileObject",
        "@id": name,
        "name": name,
        "contentUrl": published_folder(url).file(name) if url else name,
        "encodingFormat": _MEDIA[name.rpartition(".")[2]],
        "sha256": checksum,
    }


def shard_column(recipe: Recipe) -> str:
    """The column of the table of labels that names each row's shard. Measured data have a `file` of their own."""
    return "shard" if "file" in recipe.variables else "file"


def croissant(recipe: Recipe, checksums: Mapping[str, str], publisher: Publisher) -> dict[str, Any]:
    """The metadata as JSON-LD. Unless the publisher says otherwise, simulated data are the project's, under MIT."""
    fields = [_field(name, one.meaning, one.dtype) for name, one in recipe.variables.items() if not one.axes]
    fields += [
        _field("split", "the split", "str"),
        _field(shard_column(recipe), "the shard", "str"),
        _field("row", "the row in that shard, from 0", "i8"),
    ]
    labels = {"@type": "cr:RecordSet", "@id": "labels", "name": "labels", "key": {"@id": "labels/id"}, "field": fields}
    simulated = recipe.kind.simulated
    people = [{"@type": "sc:Person", "name": name} for name in publisher.creators]
    return {
        "@context": CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": recipe.name,
        "description": recipe.description.strip() or str(identity(recipe)),
        "version": f"{recipe.version}.0.0",
        "datePublished": date.today().isoformat(),
        "creator": people or [{"@type": "sc:Organization", "name": "osnrbench" if simulated else NOT_STATED}],
        "license": publisher.licence or ("https://spdx.org/licenses/MIT.html" if simulated else NOT_STATED),
        "citeAs": f"osnrbench: {identity(recipe)}",
        "url": publisher.url or "README.md",  # a relative address leads to the card, wherever the folder is served
        "distribution": [_file(name, checksum, publisher.url) for name, checksum in checksums.items()],
        "recordSet": [labels],
    }
