"""Croissant 1.0 metadata for a published dataset."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from osnrbench.data.catalogue import identity
from osnrbench.data.recipe import Recipe

LABELS = "labels.csv"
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
_TYPES = {"str": "sc:Text", "i8": "sc:Integer", "f8": "sc:Float"}
_MEDIA = {"h5": "application/x-hdf5", "csv": "text/csv", "json": "application/json", "md": "text/markdown"}


def croissant(recipe: Recipe, checksums: Mapping[str, str], url: str | None) -> dict[str, Any]:
    columns = {name: (v.meaning, v.dtype) for name, v in recipe.variables.items() if not v.axes}
    columns |= {
        "split": ("the split", "str"),
        "file": ("the shard", "str"),
        "row": ("the row in that shard, from 0", "i8"),
    }
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"labels/{name}",
            "name": name,
            "description": meaning,
            "dataType": _TYPES[dtype],
            "source": {"fileObject": {"@id": LABELS}, "extract": {"column": name}},
        }
        for name, (meaning, dtype) in columns.items()
    ]
    files = [
        {
            "@type": "cr:FileObject",
            "@id": name,
            "name": name,
            "contentUrl": f"{url.rstrip('/')}/{name}" if url else name,
            "encodingFormat": _MEDIA[name.rpartition(".")[2]],
            "sha256": checksum,
        }
        for name, checksum in checksums.items()
    ]
    return {
        "@context": CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": recipe.name,
        "description": recipe.description.strip() or str(identity(recipe)),
        "version": f"{recipe.version}.0.0",
        "datePublished": date.today().isoformat(),
        "license": "https://spdx.org/licenses/MIT.html",
        "citeAs": f"osnrbench: {identity(recipe)}",
        **({"url": url} if url else {}),
        "distribution": files,
        "recordSet": [
            {"@type": "cr:RecordSet", "@id": "labels", "name": "labels", "key": {"@id": "labels/id"}, "field": fields}
        ],
    }
