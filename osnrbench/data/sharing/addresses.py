"""From an address as people copy it to the address of each file there."""

import re
from dataclasses import dataclass
from urllib.parse import SplitResult, quote, urlsplit

from osnrbench.data.storage.manifest import FILE
from osnrbench.errors import OsnrbenchError

_ZENODO_DOI = re.compile(r"(?:https?://(?:dx\.)?doi\.org/|doi:)?10\.5281/zenodo\.(?P<id>\d+)/?", re.IGNORECASE)
_ZENODO_RECORD = re.compile(r"(?:/api)?/records?/(?P<id>\d+)(?:/(?:files|preview)(?:/.*)?)?")
_HUGGING_FACE = re.compile(
    r"/datasets/(?P<repository>[^/]+/[^/]+?)(?:\.git|/viewer(?:/.*)?|/(?:tree|blob|resolve|raw)/(?P<place>.+))?"
)


@dataclass(frozen=True)
class Folder:
    """A flat folder on a web server."""

    base: SplitResult

    def file(self, name: str) -> str:
        """The address of one file."""
        return self.base._replace(path=f"{self.base.path}/{quote(name)}", fragment="").geturl()


def folders(url: str) -> list[Folder]:
    """Where the files may be, the likeliest first.

    The page of a Zenodo record or a Hugging Face dataset is known by its path, so that other installations of the
    same software work. Any static host could use such a path too, so the address as it is comes last.
    """
    url = url.strip()
    if doi := _ZENODO_DOI.fullmatch(url):
        url = f"https://zenodo.org/records/{doi['id']}"
    try:
        parts = urlsplit(url)
    except ValueError as failure:
        raise OsnrbenchError(f"{url} is not an address: {failure}") from None
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise OsnrbenchError(f"{url} is not an http or https address")

    path = parts.path.removesuffix(FILE).removesuffix("README.md").rstrip("/")
    paths = [path]
    if record := _ZENODO_RECORD.fullmatch(path):
        paths.insert(0, f"/records/{record['id']}/files")
    elif dataset := _HUGGING_FACE.fullmatch(path):
        paths.insert(0, f"/datasets/{dataset['repository']}/resolve/{dataset['place'] or 'main'}")
    return [Folder(parts._replace(path=path)) for path in dict.fromkeys(paths)]


def published_folder(url: str) -> Folder:
    """The one place to name in metadata, where nothing can be tried: only the two hosts themselves are rewritten."""
    candidates = folders(url)
    host = candidates[0].base.hostname or ""
    return candidates[0] if re.fullmatch(r"(.+\.)?(zenodo\.org|huggingface\.co|hf\.co)", host) else candidates[-1]
