"""What the four jobs give back."""

import html
import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from . import _native
from ._errors import GateFailure

Format = Literal["text", "json", "markdown", "html", "junit", "sarif", "github"]
Verdict = Literal["pass", "fail", "undecided", "none"]

EXTENSIONS = {".txt": "text", ".json": "json", ".md": "markdown", ".html": "html", ".xml": "junit", ".sarif": "sarif"}


class Report:
    """A result that can be written in the command's formats."""

    def __init__(self, native: _native.Report) -> None:
        self._native = native

    @cached_property
    def json(self) -> dict[str, Any]:
        """Everything, as `--format json` gives it."""
        return dict(json.loads(self.render("json")))

    def render(self, format: Format = "text", *, min_cell: int = _native.MIN_CELL) -> str:
        """All formats but text and JSON hide the values of groups with fewer than `min_cell` rows."""
        return self._native.render(format, min_cell)

    def save(
        self, path: str | os.PathLike[str], format: Format | None = None, *, min_cell: int = _native.MIN_CELL
    ) -> None:
        """Writes a file, atomically and never over an input. The extension gives the format if none is named."""
        chosen = format or EXTENSIONS.get(Path(path).suffix.lower())
        if chosen is None:
            raise ValueError(f"name a format, or end the path in one of {', '.join(EXTENSIONS)}")
        self._native.save(path, chosen, min_cell)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        page = html.escape(self.render("html"))
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 36rem; border: 0"></iframe>'


class Gate(Report):
    """A result with a verdict."""

    @property
    def verdict(self) -> Verdict:
        verdict: Verdict = self.json["verdict"]
        return verdict

    def __bool__(self) -> bool:
        """Whether nothing blocks, so that `assert check(...)` means what it says."""
        return self.verdict in ("pass", "none")

    def raise_for_failure(self) -> None:
        """Raises `GateFailure` if a required rule failed or is undecided."""
        __tracebackhide__ = True
        if not self:
            raise GateFailure("\n" + self.render())


def _labels(group: dict[str, str | None]) -> str | None:
    return ", ".join(f"{name}={'(missing)' if label is None else label}" for name, label in group.items()) or None


class Outcome(Gate):
    """The result of `check`."""

    @property
    def results(self) -> list[dict[str, Any]]:
        """A tidy table with one row for each value, for `pandas.DataFrame` or `polars.DataFrame`."""
        return [
            {
                "rule": rule["name"],
                "level": rule["level"],
                "metric": result["metric"],
                "per": _labels(result["per"]),
                "class": result["class"],
                "group": _labels(result["group"]),
                "value": result["value"],
                "low": (result["interval"] or [None])[0],
                "high": (result["interval"] or [None])[-1],
                "rows": result["rows"],
                "verdict": result["verdict"],
            }
            for rule in self.json["rules"]
            for result in rule["results"]
        ]


class Comparison(Gate):
    """The result of `compare`. Its verdict is that of the later table."""

    @property
    def see_saws(self) -> list[dict[str, Any]]:
        """Each individual metric that worsened while a group metric improved."""
        return list(self.json["see_saws"])


class Scan(Report):
    """The result of `scan`."""

    @property
    def segments(self) -> list[dict[str, Any]]:
        """The confirmed segments, the clearest first. Each has a `where` for a rule."""
        return list(self.json["segments"])


class Repair(Report):
    """The result of `repair`. `data` is the repaired table, unless the input was a path."""

    def __init__(self, native: _native.Report, data: Any) -> None:
        super().__init__(native)
        self.data = data
