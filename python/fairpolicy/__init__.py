"""Decides whether a model is fair enough to ship.

    outcome = fairpolicy.check("require equal_opportunity(by sex) < 0.05", predictions)
    outcome.raise_for_failure()

A policy is a path that ends in `.fair`, or its text. Data is a path, a list of paths, or a pandas, Polars, PyArrow
or DuckDB table; `check` also takes a Spark DataFrame.
"""

from __future__ import annotations

import datetime
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _model, _native, _spark, _tables
from ._errors import GateFailure, PolicyError
from ._results import Comparison, Outcome, Repair, Scan

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "Comparison",
    "GateFailure",
    "Outcome",
    "PolicyError",
    "Repair",
    "Scan",
    "check",
    "compare",
    "repair",
    "scan",
]
__version__ = _native.__version__

PolicyLike = str | os.PathLike[str]
Day = datetime.date | str | None


class Options(TypedDict, total=False):
    """What every job takes: the roles that the policy does not declare, and how to read an ambiguous file."""

    truth: str
    prediction: str
    score: str
    weight: str
    positive: str | int | float | bool
    delimiter: str
    sheet: str
    columns: Sequence[str]


def _policy(policy: PolicyLike, options: Mapping[str, Any]) -> _native.Policy:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if not isinstance(policy, str | os.PathLike):
        raise TypeError(f"the policy comes first, and is a path or text, not {type(policy)}")
    is_path = isinstance(policy, os.PathLike) or (policy.lower().endswith(".fair") and "\n" not in policy)
    roles = [options.get(role) for role in ("truth", "prediction", "score", "weight")]
    if not all(isinstance(role, str | None) for role in roles):
        raise TypeError("a role is the name of a column; add its values to the table first")
    positive = None if options.get("positive") is None else str(options["positive"])
    return _native.Policy(policy if is_path else None, "" if is_path else str(policy), roles, positive)


def _data(policy: _native.Policy, data: Any) -> Any:
    if data is None and policy.data is None:
        policy.validate()
        raise TypeError("no data was given, and the policy has no `data` statement")
    return policy.data if data is None else data


def _day(day: Day) -> str | None:
    if isinstance(day, datetime.datetime) and day.tzinfo:
        day = day.astimezone(datetime.timezone.utc)
    return day.isoformat()[:10] if isinstance(day, datetime.date) else day


def check(
    policy: PolicyLike,
    data: Any = None,
    *,
    baseline: Any = None,
    model: Callable[[Any], Any] | None = None,
    as_of: Day = None,
    explain_rows: int = 0,
    max_state_bytes: int = _spark.MAX_STATE_BYTES,
    **options: Unpack[Options],
) -> Outcome:
    """Judges predictions against a policy. A failed rule is a verdict, not an exception.

    `baseline` is the data that `baseline(...)` reads. `model` scores rows again for the flip metrics: it is given
    tables like `data` without the truth, and gives back a table, a dict of columns or the one column that is needed.
    `max_state_bytes` limits what Spark's executors may send to the driver.
    """
    native = _policy(policy, options)
    data = _data(native, data)
    if _tables.library(data) == "pyspark":
        if model is not None or (baseline is not None and _tables.library(baseline) != "pyspark"):
            raise TypeError("on Spark, the baseline must be a Spark DataFrame too, and `model` is not supported")
        return Outcome(_spark.check(native, data, baseline, _day(as_of), explain_rows, max_state_bytes))

    of_baseline: list[str] = []

    def choose(headers: list[str]) -> list[str]:
        own, of_baseline[:] = native.columns(headers)
        return own

    def choose_earlier(headers: list[str]) -> list[str]:
        # If the data was a path, or is read whole for a model, its columns may not have been chosen.
        return native.matching(of_baseline, headers) if of_baseline else headers

    scorer = None
    if model is not None:
        data, scorer = _model.adapted(model, data, choose)
    source = _tables.source(data, choose if model is None else list, options)
    earlier = None if baseline is None else _tables.source(baseline, choose_earlier, options)
    return Outcome(native.check(source, earlier, scorer, _day(as_of), explain_rows))


def compare(
    policy: PolicyLike, before: Any, after: Any, *, as_of: Day = None, **options: Unpack[Options]
) -> Comparison:
    """Shows every rule before and after a change, and what was traded for what."""
    native = _policy(policy, options)

    def choose(headers: list[str]) -> list[str]:
        return list(dict.fromkeys(name for names in native.columns(headers) for name in names))

    sides = [_tables.source(side, choose, options) for side in (before, after)]
    return Comparison(native.compare(sides[0], sides[1], _day(as_of)))


def scan(
    policy: PolicyLike,
    data: Any = None,
    *,
    segments: int = 20,
    cutoff: float = 0.1,
    seed: int = 0,
    **options: Unpack[Options],
) -> Scan:
    """Finds the segments, proxies and thin samples that a gap comes from. The data need have no predictions."""
    native = _policy(policy, options)
    return Scan(
        native.scan(_tables.source(_data(native, data), native.explored_columns, options), segments, cutoff, seed)
    )


def repair(
    policy: PolicyLike,
    data: Any,
    *,
    out: str | os.PathLike[str] | None = None,
    method: Literal["resample", "reweigh"] = "resample",
    strength: float = 1.0,
    segments: int = 20,
    seed: int = 0,
    **options: Unpack[Options],
) -> Repair:
    """Resamples or reweighs training data. A table comes back as the result's `data`; files go to `out`."""
    if (out is None) != (_tables.paths(data) is None):
        raise TypeError("give `out` if the data is a path, and not if it is a table")
    native, data = _policy(policy, options), _tables.rereadable(data)
    report = native.repair(_tables.source(data, native.explored_columns, options), method, strength, segments, seed)
    if out is not None:
        report.save_table(out)
        return Repair(report, None)
    return Repair(report, _tables.repaired(data, report, are_weights=method == "reweigh"))
