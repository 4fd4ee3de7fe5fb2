import os
import signal
import time

import fairpolicy
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import ADULT, ROLES

GATE = "require flip_rate(flip=sex) < 0.05"


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_model_is_a_callable_on_the_callers_kind_of_table(make):
    data = make({"sex": list("FFMM"), "x": [1, 4, 1, 4], "truth": [0, 1, 0, 1], "score": [0.1, 0.4, 0.3, 0.6]})

    def model(table):
        assert type(table) is type(data) and "truth" not in pa.table(table).column_names
        return np.asarray(table["x"]) / 10 + 0.2 * (np.asarray(table["sex"]) == "M")

    policy = "prediction score > 0.5; report flip_rate(flip=sex), flip_shift(flip=sex, by sex)"
    assert [row["value"] for row in fairpolicy.check(policy, data, model=model).results] == pytest.approx(
        [0.5, 0.2, -0.2]
    )
    with pytest.raises(ZeroDivisionError):
        fairpolicy.check(policy, data, model=lambda table: 1 / 0)


def test_a_model_gets_the_whole_numbers_of_a_file_as_numbers():
    def model(table):
        assert table.schema.field("age").type == pa.int64()
        return table["predicted"].to_pandas()

    assert fairpolicy.check(ROLES + "report flip_rate(flip=sex)", ADULT, model=model).results[0]["value"] == 0


def test_ctrl_c_stops_the_calls_of_a_model():
    calls = []

    def model(table):
        calls.append(len(table))
        if len(calls) == 1:
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.5)
        return table["prediction"]

    signal.signal(signal.SIGINT, signal.default_int_handler)
    batch = pa.record_batch({"sex": ["F", "M"], "prediction": [0, 1]})
    with pytest.raises(KeyboardInterrupt):
        fairpolicy.check("report flip_rate(flip=sex)", pa.Table.from_batches([batch] * 50), model=model)
    time.sleep(1.5)
    assert len(calls) <= 2


def test_a_flipped_categorical_keeps_its_categories_when_a_label_comes_late():
    rows = 600_000
    sex = pd.Categorical(["M"] * rows + ["F"], categories=["X", "F", "M"])
    data = pd.DataFrame({"sex": sex, "prediction": sex == "M"})

    def model(table):
        assert list(table["sex"].cat.categories) == ["X", "F", "M"]
        return table["sex"].cat.codes == 2

    assert fairpolicy.check("report flip_rate(flip=sex)", data, model=model).results[0]["value"] == 1


def test_a_column_may_be_flipped_between_files_that_give_it_different_types(tmp_path):
    pl.DataFrame({"zone": [1, 1], "prediction": [0, 0]}).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame({"zone": ["north", "1"], "prediction": [1, 0]}).write_parquet(tmp_path / "b.parquet")

    def model(table):
        return [str(zone) == "north" for zone in table["zone"].to_pylist()]

    assert fairpolicy.check("report flip_rate(flip=zone)", tmp_path, model=model).results[0]["value"] == 1


def test_a_flipped_number_stays_one_between_files_of_different_widths(tmp_path):
    for zone, kind in [(1, pl.Int32), (2, pl.Int64)]:
        table = pl.DataFrame({"zone": pl.Series([zone] * 2, dtype=kind), "prediction": [zone - 1] * 2})
        table.write_parquet(tmp_path / f"{zone}.parquet")

    def model(table):
        return [zone == 2 for zone in table["zone"].to_pylist()]

    assert fairpolicy.check("report flip_rate(flip=zone)", tmp_path, model=model).results[0]["value"] == 1


def test_a_flipped_dictionary_keeps_its_values_when_each_chunk_has_a_copy():
    chunks = [pa.DictionaryArray.from_arrays([code], ["X", "F", "M"]) for code in (2, 1)]
    data = pa.table({"sex": pa.chunked_array(chunks), "prediction": [1, 0]})

    def model(table):
        return [code == 2 for code in table["sex"].chunk(0).indices.to_pylist()]

    assert fairpolicy.check("report flip_rate(flip=sex)", data, model=model).results[0]["value"] == 1


def flip_rate(data, model):
    return fairpolicy.check(GATE, data, model=model).results[0]["value"]


def rejects_mothers(rows):
    return rows["ok"] & ~((rows["sex"] == "F") & (rows["kids"] == 1))


def parents(**columns):
    frame = pd.DataFrame({"sex": list("FMFM"), "kids": [0, 1, 0, 0], "ok": [True, True, False, False]} | columns)
    return frame.assign(y_pred=frame["ok"])


@pytest.mark.parametrize("kids", [pd.arrays.SparseArray([0, 1, 0, 0]), [0, 1, "unknown", 0]])
def test_a_model_gets_the_numbers_that_pandas_holds(kids):
    assert flip_rate(parents(kids=kids), rejects_mothers) == 0.25


@pytest.mark.parametrize("flipped", ["sex", "band", "mixed", "month", "half", "wait"])
def test_a_model_gets_the_frames_own_types_whichever_column_is_flipped(flipped):
    frame = parents(
        band=pd.cut([20, 50, 20, 50], [18, 40, 65]),
        mixed=[1, "a", 1, "a"],
        month=pd.PeriodIndex(["2025-06", "2026-02"] * 2, freq="M"),
        half=np.array([0.5, 1.5] * 2, dtype=np.float16),
        wait=pd.to_timedelta([1, 2] * 2, unit="D"),
        big=pd.array([2**53 + 1, None, 1, 2], dtype="Int64"),
    ).set_axis([7, 7, 3, 1])
    frame[5] = [{"a": 1}, {}, {}, {}]
    seen = []

    def model(rows):
        seen.append(rows)
        return rows["ok"]

    fairpolicy.check(f"require flip_rate(flip={flipped}) < 0.05", frame, model=model).raise_for_failure()
    expected = frame.set_axis(seen[0].index)
    pd.testing.assert_frame_equal(seen[0], expected.assign(**{flipped: expected[flipped].array[[1, 0, 1, 0]]}))


def test_a_polars_enum_keeps_its_order():
    degrees = pl.Series(["school", "bsc"] * 2, dtype=pl.Enum(["school", "bsc"]))
    frame = pl.DataFrame({"sex": list("FFMM"), "degree": degrees, "y_pred": [0, 1] * 2}).with_columns(empty=None)
    assert flip_rate(frame, lambda rows: rows["degree"] >= "bsc") == 0


def test_a_model_gets_the_numbers_of_a_text_file_or_a_folders_name_as_numbers(tmp_path):
    frame = parents(ok=[1, 1, 0, 0], kids=[0, 1, None, 0])
    frame.to_csv(tmp_path / "empty.csv", index=False)
    frame.to_csv(tmp_path / "marked.csv", index=False, na_rep="NA")
    parents().to_parquet(tmp_path / "folders", partition_cols=["kids"])
    for name in ("empty.csv", "marked.csv", "folders"):
        assert flip_rate(tmp_path / name, lambda rows: rejects_mothers(rows.to_pandas())) == 0.25


def test_an_answer_indexed_by_ids_stays_in_its_order():
    def model(rows):
        return pd.Series(rejects_mothers(rows).to_numpy(), index=rows["id"].to_numpy())

    assert flip_rate(parents(id=[3, 2, 1, 0]), model) == 0.25


def test_answers_given_group_by_group_meet_their_rows():
    frame = pd.DataFrame({"sex": list("FFMM"), "y_pred": [0, 0, 1, 1]})

    def model(rows):
        return pd.concat(group.assign(y_pred=sex == "M") for sex, group in rows.groupby("sex"))

    assert flip_rate(frame, model) == flip_rate(frame, lambda rows: model(rows)["y_pred"]) == 1


def test_a_copy_of_the_old_predictions_is_refused_though_it_is_cast():
    with pytest.raises(fairpolicy.PolicyError, match="hands back `y_pred`"):
        flip_rate(parents(), lambda rows: rows["y_pred"].astype(int))


def test_an_answer_must_be_one_column():
    assert flip_rate(parents(), lambda rows: rejects_mothers(rows).to_numpy()[:, None]) == 0.25
    assert flip_rate(parents(), lambda rows: {"y_pred": rejects_mothers(rows), "version": 3}) == 0.25
    for answer, words in [(None, "gave None"), (np.zeros((4, 2)), r"shape \(4, 2\)")]:
        with pytest.raises(TypeError, match=words):
            flip_rate(parents(), lambda rows, answer=answer: answer)
