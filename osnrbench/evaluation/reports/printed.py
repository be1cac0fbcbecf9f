"""Results that are plain dictionaries in every way, except that they print as tables."""

import html
from typing import Any

from osnrbench.evaluation.reports import comparison, tables, text


class _Printed(dict[str, Any]):
    def _sections(self) -> list[tables.Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        try:
            return text.plain(self._sections())
        except (KeyError, TypeError, IndexError):  # its owner has taken it apart
            return super().__repr__()

    def _repr_html_(self) -> str | None:
        """What a notebook shows. With None, it falls back on `repr`."""
        try:
            parts = self._sections()
        except (KeyError, TypeError, IndexError):
            return None
        return "".join(f"<p>{html.escape(part)}</p>" if isinstance(part, str) else tables.html(*part) for part in parts)


class PrintedScores(_Printed):
    """One model's scores. `dict(scores)` prints every key."""

    def _sections(self) -> list[tables.Section]:
        return text.sections(self)


class PrintedComparison(_Printed):
    """Several models' scores and their paired differences. `dict(comparison)` prints every key."""

    def _sections(self) -> list[tables.Section]:
        return comparison.sections(self)
