"""What differs between the kinds of table. No library is imported unless the caller's table comes from it."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from . import _native

# Polars' categoricals share one list of labels, which may hold far more than those of the columns that are read.
FEW_LABELS = 4096

Choose = Callable[[list[str]], list[str]]


def library(table: object) -> str:
    """The package that a table's class, or one of its bases, comes from."""
    known = ("pandas", "polars", "pyarrow", "pyspark", "duckdb", "_duckdb")
    roots = (kind.__module__.partition(".")[0] for kind in type(table).__mro__)
    return next((root.lstrip("_") for root in roots if root in known), "")


def paths(data: object) -> list[str | os.PathLike[str]] | None:
    """The files, folders or globs that `data` names, if that is what it is."""
    items: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    return items if items and all(isinstance(item, str | os.PathLike) for item in items) else None


def pandas_columns(frame: Any) -> list[tuple[str, Any]]:
    columns = [(str(name), column) for name, column in frame.items()]
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return columns + [(str(name), frame.index.get_level_values(name)) for name in levels]


def arrow_column(column: Any) -> Any:
    import pyarrow as pa

    if library(column) == "polars":
        # PyArrow would take it one Python value at a time.
        return column.to_arrow()
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        # Cells of mixed types are read as their text, as they would be from the frame's CSV.
        return pa.array(column.astype("string"), from_pandas=True)
    # Arrow holds a period as its number, and a bin of `pd.cut` as its two ends.
    kind = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
    is_spelt = getattr(kind, "extension_name", "") in ("pandas.period", "pandas.interval")
    return pa.array(column.astype("category").array.rename_categories(str)) if is_spelt else array


def narrowed(table: Any, choose: Choose) -> tuple[Any, list[str] | None]:
    """The table with only the chosen columns, and all of its headers. A stream is narrowed as it is read."""
    match library(table):
        case "pandas":
            import pyarrow as pa

            columns = pandas_columns(table)
            headers = [name for name, _ in columns]
            wanted = set(choose(headers))
            chosen = {name: arrow_column(column) for name, column in columns if name in wanted}
            return pa.table(chosen or {"": pa.nulls(len(table))}), headers
        case "polars":
            import polars as pl

            headers = table.columns if isinstance(table, pl.DataFrame) else table.collect_schema().names()
            # A name such as `^a$` or `*` would be read as a pattern.
            places = {name: place for place, name in enumerate(headers)}
            chosen_places = [places[name] for name in choose(headers) or headers[:1]]
            if isinstance(table, pl.DataFrame):
                return pl.DataFrame([table.to_series(place) for place in chosen_places]), headers
            return table.select(map(pl.nth, chosen_places)).collect(), headers
        case "duckdb":
            headers = list(table.columns)
            quoted = ['"' + name.replace('"', '""') + '"' for name in choose(headers) or headers[:1]]
            return table.select(", ".join(quoted)), headers
        case "pyspark":
            raise TypeError("only `check` takes a Spark DataFrame, and then as both data and baseline")
        case _ if hasattr(table, "__arrow_c_stream__"):
            return table, None
    raise TypeError(f"data must be a path, or a pandas, Polars, PyArrow, DuckDB or Spark table, not {type(table)}")


def _as_codes(frame: Any) -> tuple[Any, dict[str, list[str]]]:
    """A Polars frame with categoricals as their codes, and the labels of each. Its own export of them is slow."""
    import polars as pl

    labels, recast = {}, []
    for place, (name, kind) in enumerate(zip(frame.columns, frame.dtypes, strict=True)):
        shared = getattr(kind, "categories", None) if isinstance(kind, pl.Categorical) else None
        if shared is not None and shared.physical() == pl.UInt32 and len(texts := shared.to_series()) <= FEW_LABELS:
            labels[name] = texts.to_list()
            recast.append(frame.to_series(place).to_physical())
        elif isinstance(kind, pl.Null | pl.Int128):
            # Arrow refuses these as Polars exports them.
            recast.append(frame.to_series(place).cast(pl.String))
    return frame.with_columns(recast) if recast else frame, labels


def source(data: object, choose: Choose, reading: Mapping[str, Any]) -> _native.Source:
    if found := paths(data):
        return _native.Source(found, reading.get("delimiter"), reading.get("sheet"), reading.get("columns"))
    table, headers = narrowed(data, choose)
    table, labels = _as_codes(table) if library(table) == "polars" else (table, {})
    stream = _native.Stream(table)
    return stream.read(stream.headers if headers else choose(stream.headers), headers or stream.headers, labels)


def rereadable(data: Any) -> Any:
    """A table whose rows stay in one order."""
    if paths(data) or library(data) == "pandas":
        return data
    if library(data) == "polars":
        return data.lazy().collect()
    import pyarrow as pa

    return pa.table(data)


def repaired(table: Any, report: _native.Report, are_weights: bool) -> Any:
    """A table of the same kind, with the weights added or with each row so many times."""
    column = report.factors(len(table)) if are_weights else report.resampled_rows()
    if library(table) == "polars":
        import polars as pl

        series = pl.Series(column).alias(_native.WEIGHT_COLUMN)
        return table.with_columns(series) if are_weights else table[series]
    import pyarrow as pa

    array = pa.array(column)
    if library(table) == "pandas":
        values = array.to_numpy(zero_copy_only=False, writable=True)
        return table.assign(**{_native.WEIGHT_COLUMN: values}) if are_weights else table.take(values)
    return table.append_column(_native.WEIGHT_COLUMN, array) if are_weights else table.take(array)
