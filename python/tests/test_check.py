import multiprocessing
import os
import pickle
import re
import signal
import threading
import time

import duckdb
import fairpolicy
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ADULT, ROLES, ROOT, assert_same, command_json

POLICY = ROLES + "require equal_opportunity(by sex) < 0.05 confidence 95%; report roc_auc(by race), consistency, rows"
TABLES = {
    "path": lambda: ADULT,
    "text path": lambda: str(ADULT),
    "pandas": lambda: pd.read_parquet(ADULT),
    "pandas objects": lambda: pd.read_parquet(ADULT).astype({"sex": object, "race": "category", "age": "Int64"}),
    "polars": lambda: pl.read_parquet(ADULT),
    "lazy polars": lambda: pl.scan_parquet(ADULT).with_columns(pl.col("sex").cast(pl.Categorical)),
    "pyarrow": lambda: pq.read_table(ADULT),
    "stream": lambda: pq.read_table(ADULT).to_reader(max_chunksize=1000),
    "duckdb": lambda: duckdb.read_parquet(str(ADULT)),
}


@pytest.mark.parametrize("kind", TABLES)
def test_every_kind_of_table_gives_what_the_command_gives(kind):
    assert_same(
        fairpolicy.check(POLICY, TABLES[kind]()).json["rules"], command_json("check", "-e", POLICY, ADULT)["rules"]
    )
    assert fairpolicy.check("report rows", TABLES[kind]()).results[0]["value"] == 16281


def test_a_pandas_column_of_mixed_types_matters_only_if_it_is_used():
    frame = pd.DataFrame({"sex": list("FFMM"), "pred": [0, "1", 1.0, True], 7: [{}, 1, "a", object()]}).set_index("sex")
    assert [row["value"] for row in fairpolicy.check("report selection_rate(by sex)", frame).results] == [0.5, 1]


def test_pandas_periods_and_bins_are_labelled_as_pandas_shows_them():
    frame = pd.DataFrame(
        {"month": pd.PeriodIndex(["2025-06", "2026-02", None], freq="M"), "band": pd.cut([20, 50, 99], [18, 40, 65])}
    )
    for column, labels in {"month": ["2025-06", "2026-02", None], "band": ["(18, 40]", "(40, 65]", None]}.items():
        rules = fairpolicy.check(f"report rows(by {column})", frame).json["rules"]
        assert [result["group"][column] for result in rules[0]["results"]] == labels


def test_a_failed_gate_is_false_and_raises_its_report():
    outcome = fairpolicy.check(ROOT / "policies/adult.fair")
    assert outcome.verdict == "fail" and not outcome
    with pytest.raises(AssertionError, match=r"0\.055, must be < 0\.05"):
        outcome.raise_for_failure()
    with pytest.raises(fairpolicy.GateFailure, match="UNDECIDED"):
        fairpolicy.check(POLICY, ADULT).raise_for_failure()
    fairpolicy.check("require accuracy > 0.8", ADULT, truth="income", positive=">50K").raise_for_failure()


def test_results_are_a_tidy_table():
    results = fairpolicy.check(ROLES + "report tpr(by sex) confidence 95%", ADULT).results
    for frame in (pd.DataFrame(results), pl.DataFrame(results)):
        assert list(frame["group"]) == ["sex=Female", "sex=Male"]
        assert list(frame["value"]) == [359 / 590, 2160 / 3256]
        assert (frame["low"] < frame["value"]).all() and (frame["value"] < frame["high"]).all()


def test_errors_carry_the_drawn_diagnostic():
    with pytest.raises(fairpolicy.PolicyError, match=r"(?s)report acuracy.*did you mean `accuracy`") as caught:
        fairpolicy.check("report acuracy", pl.DataFrame({"x": [1]}))
    assert pickle.loads(pickle.dumps(caught.value)).diagnostics[0]["code"] == "unknown-name"
    with pytest.raises(TypeError, match="thruth"):
        fairpolicy.check("report rows", ADULT, thruth="income")
    with pytest.raises(TypeError, match="the policy comes first"):
        fairpolicy.check(pd.DataFrame(), "report rows")
    with pytest.raises(TypeError, match="a role is the name of a column"):
        fairpolicy.check("report rows", ADULT, prediction=np.zeros(3))
    with pytest.raises(TypeError, match="must be a path"):
        fairpolicy.check("report rows", 5)


def test_reports_are_saved_by_extension_and_never_over_an_input(tmp_path):
    data = tmp_path / "data.txt"
    data.write_text("x\n1\n")
    outcome = fairpolicy.check("report rows", data)
    outcome.save(tmp_path / "report.html")
    assert "Fairness check" in (tmp_path / "report.html").read_text() and "<iframe" in outcome._repr_html_()
    with pytest.raises(fairpolicy.PolicyError, match="over or into the input"):
        outcome.save(data)


def test_a_baseline_may_be_another_kind_of_table():
    baseline = pd.DataFrame({"Pred": [1, 1], "junk": [{}, object()]})
    data = pl.DataFrame({"pred": [0, 1]})
    assert fairpolicy.check("report baseline(selected) - selected", data, baseline=baseline).results[0]["value"] == 1


def test_ctrl_c_stops_a_check_which_leaves_other_threads_free():
    # All pairs of these rows would take minutes. The timer can fire only if the check has let go of the GIL.
    frame = pl.DataFrame(np.random.default_rng(0).normal(size=(600_000, 32))).with_columns(pred=pl.col("column_0") > 0)
    # A shell starts background jobs with this signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        fairpolicy.check("report consistency", frame)
    for _ in range(120):
        used = time.process_time()
        time.sleep(0.5)
        if time.process_time() - used < 0.05:
            return
    pytest.fail("the work went on after the interrupt")


def test_the_python_in_the_docs_runs(monkeypatch, tmp_path):
    for name in ("examples", "policies"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    pages = [(ROOT / page).read_text() for page in ("README.md", "docs/python.md")]
    blocks = [block for page in pages for block in re.findall(r"(?s)```python\n(.*?)```", page) if "spark" not in block]
    assert len(blocks) >= 2
    names = {}
    for block in blocks:
        exec(block, names)


def test_polars_categoricals_keep_their_labels_and_nulls():
    frame = pl.DataFrame({"other": ["x", "y", "z"], "g": ["b", None, "a"], "n": [1, 2, 3]})
    results = fairpolicy.check("report sum_of(n, by g)", frame.cast({pl.String: pl.Categorical})).results
    assert [(row["group"], row["value"]) for row in results] == [("g=a", 3), ("g=b", 1), ("g=(missing)", 2)]


def verdict_of(frame):
    return fairpolicy.check("require selection_rate(by g) > 0.4", frame).verdict


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_can_check_after_its_parent():
    table = pa.table({"g": list("aabb"), "pred": [0, 1, 0, 1]})
    assert verdict_of(table) == "pass"
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(verdict_of, [table]).get(30) == "pass"


def test_a_saved_index_is_no_default_feature(tmp_path):
    pd.DataFrame({"x": [0, 1, 10, 11], "pred": [0, 0, 1, 1]}, index=[0, 90, 0, 90]).to_parquet(tmp_path / "a.parquet")
    for read in (pq.read_table, pl.read_parquet):
        assert fairpolicy.check("report consistency(k=1)", read(tmp_path / "a.parquet")).results[0]["value"] == 1


def test_a_waiver_ends_by_the_day_in_utc():
    policy = 'require many: rows > 9; waive many until 2020-01-01 because "Soon."'
    for hour, verdict in [(15, "pass"), (16, "fail")]:
        moment = pd.Timestamp(f"2020-01-01T{hour}:00-08:00")
        assert fairpolicy.check(policy, pl.DataFrame({"x": [1]}), as_of=moment).verdict == verdict


def test_polars_types_that_arrow_lacks_are_read():
    frame = pl.DataFrame({"g": pl.Series([2**70, 2**70 + 1], dtype=pl.Int128)}).with_columns(empty=None)
    groups = [row["group"] for row in fairpolicy.check("report rows(by g, empty)", frame).results]
    assert groups == [f"g={label}, empty=(missing)" for label in (2**70, 2**70 + 1)]
