"""A BibTeX entry from CITATION.cff."""

from datetime import date

import yaml

import osnrbench
from osnrbench.files.places import bundled

FILE = "CITATION.cff"


def _author(author: dict[str, str]) -> str:
    """A person as "Family, Given"; a group in braces, so that BibTeX leaves its name whole."""
    if "name" in author:
        return f"{{{author['name']}}}"
    return f"{author['family-names']}, {author['given-names']}"


def bibtex(repository: str | None) -> str:
    """The entry for the installed version, with the repository's address if that is known."""
    stated = yaml.safe_load(bundled(FILE).read_text(encoding="utf-8"))
    fields = {
        "author": " and ".join(map(_author, stated["authors"])),
        "title": stated["title"],
        "year": date.today().year,
        "note": f"Version {osnrbench.__version__}",
        "doi": stated.get("doi"),
        "url": repository or stated.get("repository-code"),
    }
    lines = [f"  {key} = {{{value}}}," for key, value in fields.items() if value]
    return "\n".join(["@misc{osnrbench,", *lines, "}"]) + "\n"
