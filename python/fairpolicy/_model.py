"""Lets a model take the caller's kind of table, with the caller's types, while the engine gives and takes Arrow."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from . import _native, _tables

# By this name, it is no default feature, and no index of the caller's.
POSITION = "__index_level_of_rows__"

Rebuild = Callable[[Any], Any]


def _plain(array: Any) -> Any:
    """An array of a type in which PyArrow can search."""
    import pyarrow as pa

    array = array.dictionary_decode() if pa.types.is_dictionary(array.type) else array
    if pa.types.is_duration(array.type):
        return array.cast(pa.int64())
    return array.cast(pa.float32()) if pa.types.is_float16(array.type) else array


def _of_pandas(frame: Any, choose: _tables.Choose) -> tuple[Any, Rebuild]:
    """Arrow cannot hold every pandas column as it is, so the model's rows are taken from the frame by position."""
    import numpy as np
    import pandas as pd
    import pyarrow as pa
    import pyarrow.compute as pc

    columns = _tables.pandas_columns(frame)
    read, unread = set(choose([name for name, _ in columns])), pa.nulls(len(frame))
    exported = {name: _tables.arrow_column(column) if name in read else unread for name, column in columns}
    table = pa.table({**exported, POSITION: np.arange(len(frame))}).combine_chunks()
    own = {name: pd.Series(column).reset_index(drop=True) for name, column in columns}

    @cache
    def first_row(name: str, value: Any) -> int:
        cells = _plain(table[name].chunk(0))
        return int((pc.index(cells, value) if value.is_valid else pc.index(cells.is_null(), True)).as_py())

    def rebuild(batch: Any) -> Any:
        def cells(field: Any) -> Any:
            rows = batch[POSITION].to_numpy()
            if _native.CHANGED.encode() in (field.metadata or {}):
                coded = _plain(batch[field.name]).dictionary_encode(null_encoding="encode")
                rows = np.array([first_row(field.name, value) for value in coded.dictionary])[coded.indices]
            return own[field.name].take(rows).reset_index(drop=True)

        rows = pd.concat([cells(field) for field in batch.schema if field.name != POSITION], axis="columns")
        return rows.rename_axis(POSITION)

    return table, rebuild


def _of_polars(frame: Any) -> tuple[Any, Rebuild]:
    import polars as pl

    frame = frame.lazy().collect().rechunk()

    def rebuild(batch: Any) -> Any:
        return pl.DataFrame([column.cast(frame.schema[column.name]) for column in pl.DataFrame(batch)])

    return frame, rebuild


def _in_order(answer: Any) -> Any:
    """A pandas answer in the order of the rows that were asked, if it has kept their index."""
    is_indexed = _tables.library(answer) == "pandas" and POSITION in getattr(getattr(answer, "index", ()), "names", ())
    return answer.sort_index(level=POSITION) if is_indexed else answer


def _column(name: str, answer: Any) -> Any:
    shape = getattr(answer, "shape", ())
    if answer is None or shape[1:] not in ((), (1,)):
        found = "None" if answer is None else f"an array of shape {shape}"
        raise TypeError(f"the model must give one value of {name!r} for each row, and gave {found}")
    return _tables.arrow_column(answer[:, 0] if len(shape) == 2 else _in_order(answer))


def _as_arrow(answer: Any, wanted: list[str]) -> object:
    import pyarrow as pa

    def choose(headers: list[str]) -> list[str]:
        return _native.Policy.matching(wanted, headers)

    if isinstance(answer, Mapping):
        return pa.table({name: _column(name, answer[name]) for name in choose(list(answer)) or answer})
    if hasattr(answer, "columns"):
        return _tables.narrowed(_in_order(answer), choose)[0]
    if len(wanted) != 1:
        raise TypeError(f"the policy reads {wanted}, so the model must give a table or a dict of those columns")
    return pa.table({wanted[0]: _column(wanted[0], answer)})


def adapted(
    model: Callable[[Any], Any], data: object, choose: _tables.Choose
) -> tuple[object, Callable[[Any, list[str]], object]]:
    """The data as the engine is to read it, whole, and the model as the engine is to call it."""
    import pyarrow as pa

    rebuild: Rebuild
    match _tables.library(data):
        case "pandas":
            data, rebuild = _of_pandas(data, choose)
        case "polars":
            data, rebuild = _of_polars(data)
        case _:
            rebuild = pa.table
    return data, lambda batch, wanted: _as_arrow(model(rebuild(batch)), wanted)
