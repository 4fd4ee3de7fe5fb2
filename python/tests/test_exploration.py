import fairpolicy
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import ADULT, ROOT, assert_same, command, command_json

POLICY = ROOT / "policies/adult.fair"
TRAIN = ROOT / "examples/adult_train.parquet"


def test_compare_and_scan_give_what_the_command_gives():
    after = ROOT / "examples/adult_resampled_scored.parquet"
    comparison = fairpolicy.compare(POLICY, pl.read_parquet(ADULT), pd.read_parquet(after))
    assert comparison.see_saws and comparison.verdict == "pass"
    assert_same(comparison.json["rules"], command_json("compare", POLICY, ADULT, after)["rules"])
    assert_same(
        fairpolicy.scan(POLICY, pd.read_parquet(ADULT), seed=3).json, command_json("scan", POLICY, ADULT, "--seed", 3)
    )


@pytest.mark.parametrize("method", ["resample", "reweigh"])
def test_repair_gives_back_the_callers_kind_of_table(method, tmp_path):
    command("repair", POLICY, TRAIN, "--method", method, "--out", tmp_path / "command.parquet")
    expected = pl.read_parquet(tmp_path / "command.parquet")
    assert expected.shape > pl.read_parquet(TRAIN).shape
    fairpolicy.repair(POLICY, TRAIN, method=method, out=tmp_path / "python.parquet")
    assert pl.read_parquet(tmp_path / "python.parquet").equals(expected)
    for table in (pd.read_parquet(TRAIN), pl.read_parquet(TRAIN), pl.read_parquet(TRAIN).to_arrow()):
        repaired = fairpolicy.repair(POLICY, table, method=method).data
        assert type(repaired) is type(table)
        assert pl.from_arrow(pa.table(repaired)).select(expected.columns).equals(expected)


def test_repair_keeps_a_pandas_index_and_times(tmp_path):
    frame = pd.DataFrame({"sex": list("FMFM"), "x": [1, 2, 3, 4], "truth": [0, 1, 1, 0]}, index=[10, 30, 20, 70])
    frame["at"] = pd.date_range("2026-01-01", periods=4, tz="Europe/Paris")
    frame.to_parquet(tmp_path / "in.parquet")
    for out in ("out.parquet", "out.csv"):
        fairpolicy.repair("protected sex; features x; report rows", tmp_path / "in.parquet", out=tmp_path / out)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame)
    assert list(pd.to_datetime(pd.read_csv(tmp_path / "out.csv")["at"])) == list(frame["at"])


@pytest.mark.parametrize("compression", ["zstd", None])
def test_reweighing_parquet_keeps_every_type(compression, tmp_path):
    frame = pd.DataFrame(
        {"sex": list("FMFM") * 2, "x": range(8), "truth": [0, 1, 0, 1, 0, 1, 1, 0]}, index=range(9, 1, -1)
    )
    frame["grade"] = pd.Categorical(list("bacbacba"), categories=list("cbad"), ordered=True)
    frame["at"] = pd.date_range("2026-01-01", periods=8, tz="Europe/Paris")
    frame["list"] = [[1.5] * size for size in range(8)]
    source, out = tmp_path / "in.parquet", tmp_path / "out.parquet"
    frame.to_parquet(source, compression=compression, row_group_size=3)
    fairpolicy.repair("protected sex; features x; report rows", source, method="reweigh", out=out)
    weights = [2 / 3] * 6 + [2, 2]
    pd.testing.assert_frame_equal(pd.read_parquet(out), pd.read_parquet(source).assign(fair_weight=weights))
    assert pl.read_parquet(out).drop("fair_weight").equals(pl.read_parquet(source))
