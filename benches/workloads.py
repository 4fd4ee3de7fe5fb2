"""What speed.py times: each policy, the shape of its data, and the nearest hand-written Polars query."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

Query = Callable[[pl.LazyFrame], list[pl.LazyFrame]]
Y, P, SCORE, AMOUNT = pl.col("truth") == 1, pl.col("prediction") == 1, pl.col("score"), pl.col("amount")
TPR = (Y & P).sum() / Y.sum()


def loans(rows: int, seed: int) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    score, amount = rng.beta(2, 3, rows), rng.lognormal(9, 0.7, rows)

    def labels(prefix: str, count: int) -> pl.Series:
        return pl.Series([f"{prefix} {place}" for place in range(count)]).gather(rng.integers(count, size=rows))

    return pl.DataFrame(
        {
            "sex": labels("sex", 2),
            "origin": labels("origin", 7),
            "state": labels("state", 50),
            "branch": labels("branch", 99_000),
            "age": rng.integers(18, 80, rows),
            "weight": rng.gamma(4, 1, rows),
            "amount": amount,
            "estimate_of_amount": amount * rng.normal(1, 0.1, rows),
            "score": score,
            "truth": (rng.random(rows) < score).astype(np.int8),
            "prediction": (score > 0.45).astype(np.int8),
        }
    )


def write(table: pl.DataFrame, shape: str, folder: Path) -> None:
    """Writes the table in a shape, as the files of a folder."""
    folder.mkdir(parents=True)
    if shape == "5,000 files":
        for place, part in enumerate(table.iter_slices(max(1, len(table) // 5000))):
            part.write_parquet(folder / f"{place:05}.parquet")
    elif shape == "1,000 columns":
        filler = [pl.col("truth").alias(f"unused {place}") for place in range(1000 - table.width)]
        table.with_columns(filler).write_parquet(folder / "0.parquet")
    elif shape == "csv":
        table.write_csv(folder / "0.csv")
    elif shape == "gzip":
        (folder / "0.csv.gz").write_bytes(gzip.compress(table.write_csv().encode(), compresslevel=1))
    elif shape == "zstd":
        with pa.output_stream(folder / "0.csv.zst", compression="zstd") as out:
            out.write(table.write_csv().encode())
    elif shape == "jsonl":
        table.write_ndjson(folder / "0.jsonl")
    elif shape == "arrow":
        table.write_ipc(folder / "0.arrow", compression="lz4")
    elif shape == "xlsx":
        table.write_excel(folder / "0.xlsx")
    else:
        pq.write_table(table.to_arrow(), folder / "0.parquet", use_dictionary=shape != "plain")


def scan(shape: str, folder: Path) -> pl.LazyFrame:
    if shape in ("csv", "gzip", "zstd"):
        return pl.scan_csv(next(folder.iterdir()))
    if shape == "jsonl":
        return pl.scan_ndjson(folder / "0.jsonl")
    if shape == "arrow":
        return pl.scan_ipc(folder / "0.arrow")
    if shape == "xlsx":
        return pl.read_excel(folder / "0.xlsx", columns=["sex", "origin", "truth", "prediction"]).lazy()
    return pl.scan_parquet(folder)


def grouped(by: list[str], *values: pl.Expr) -> Query:
    return lambda rows: [rows.group_by(by).agg(value.alias(str(place)) for place, value in enumerate(values))]


def auc(rows: pl.LazyFrame) -> list[pl.LazyFrame]:
    positives, negatives = Y.sum().cast(pl.Float64), (~Y).sum().cast(pl.Float64)
    return grouped(["sex"], (SCORE.rank().filter(Y).sum() / positives - (positives + 1) / 2) / negatives)(rows)


def calibration(rows: pl.LazyFrame) -> list[pl.LazyFrame]:
    bins = rows.group_by("sex", (SCORE * 10).floor().alias("bin")).agg(gap=(SCORE - Y).sum().abs(), rows=pl.len())
    return grouped(["sex"], pl.col("gap").sum() / pl.col("rows").sum())(bins)


def nearest(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Each row with the prediction and sex of its nearest neighbour, which for one feature is next to it in order."""
    is_before = (AMOUNT.diff() <= -AMOUNT.diff(-1)).fill_null(AMOUNT.diff().is_not_null())
    own = pl.col("prediction", "sex")
    return rows.sort("amount").with_columns(
        pl.when(is_before).then(own.shift(1)).otherwise(own.shift(-1)).name.prefix("near ")
    )


def consistency(rows: pl.LazyFrame) -> list[pl.LazyFrame]:
    has_rival = ~P & (pl.col("near prediction") == 1) & (pl.col("near sex") != pl.col("sex"))
    agrees = pl.col("near prediction") == pl.col("prediction")
    return grouped(["sex"], agrees.mean(), 1 - has_rival.sum() / (~P).sum())(nearest(rows))


def lipschitz(rows: pl.LazyFrame) -> list[pl.LazyFrame]:
    """With one feature, the condition holds for a row if it is in order in both of these."""
    sums = [AMOUNT / AMOUNT.std(ddof=0) + sign * 2 * SCORE for sign in (1, -1)]
    holds = pl.all_horizontal((x >= x.cum_max()) & (x <= x.cum_min(reverse=True)) for x in sums)
    return [rows.sort("amount").select(holds.mean())]


def similar(rows: pl.LazyFrame) -> pl.DataFrame:
    """Each row's segment, with the first 20 rows as the centres. `scan` and `repair` also fit those."""
    numbers = [pl.col(name) / pl.col(name).std() for name in ("age", "amount", "weight")]
    points = rows.select(*numbers, pl.col("state").cast(pl.Categorical).to_physical()).collect()

    def distance(centre: tuple[float, ...]) -> pl.Expr:
        squares = sum((pl.nth(place) - value) ** 2 for place, value in enumerate(centre[:-1]))
        return 2 * (pl.col("state") != centre[-1]) + squares

    # With the centre's number in the low bits, this is quicker than `arg_min`.
    keys = [(distance(centre) * 1e9).cast(pl.Int64) * 32 + place for place, centre in enumerate(points[:20].rows())]
    return points.lazy().select(segment=pl.min_horizontal(keys) % 32).collect(engine="streaming")


def segments(rows: pl.LazyFrame) -> list[pl.LazyFrame]:
    """The gap in each segment, and in each tenth or label of each feature. `scan` also combines and tests features."""
    bins = [pl.col(name).qcut(10, allow_duplicates=True) for name in ("age", "amount", "weight")]
    rows, parts = rows.with_columns(similar(rows)), [*bins, pl.col("state"), pl.col("segment")]
    return [rows.group_by("sex", part).agg(tpr=TPR, rows=pl.len()) for part in parts]


def reweighed(rows: pl.LazyFrame) -> list[pl.LazyFrame]:
    expected = pl.len().over("sex").cast(pl.Float64) * pl.len().over("truth") / pl.len()
    return [rows.with_columns(fair_weight=expected / pl.len().over("sex", "truth"))]


def resampled(rows: pl.LazyFrame) -> list[pl.LazyFrame]:
    """`repair` also looks for proxies."""
    cells = rows.select("sex", "truth").with_columns(similar(rows)).with_row_index()
    odds = cells.group_by("segment", "sex").agg(odds=Y.sum() / (~Y).sum())
    factors = odds.with_columns(factor=(pl.col("odds").max().over("segment") / pl.col("odds")).clip(1, 4))
    due = ((pl.col("factor") - 1) * Y).cum_sum().floor()
    copies = 1 + due.diff().fill_null(0).cast(pl.UInt32)
    places = cells.join(factors, on=["segment", "sex"], maintain_order="left").select(pl.col("index").repeat_by(copies))
    return [rows.select(pl.all().gather(places.collect().to_series().explode()))]


def flipped(rows: pl.LazyFrame) -> list[pl.LazyFrame]:
    """Makes the rows that a model is sent, and compares its answers."""
    return [rows.with_columns(pl.col("sex").replace({"sex 0": "sex 1", "sex 1": "sex 0"}), changed=P != P)]


def twice(query: Query) -> Query:
    """For two tables. Polars would notice that they are the same, and answer once, if it got both queries together."""
    return lambda rows: [result.lazy() for result in pl.collect_all(query(rows), engine="streaming")] + query(rows)


@dataclass(frozen=True)
class Workload:
    policy: str
    query: Query
    shape: str = "parquet"
    job: str = "check"


RULES = [(["sex", "origin", "state"][place % 3], 18 + place % 40, 60 + place % 7) for place in range(200)]
EXPLORED = "protected sex; features age, amount, weight, state; report equal_opportunity(by sex)"
ERROR = AMOUNT - pl.col("estimate_of_amount")
RATES = "report tpr(by sex, origin), selection_rate(by sex, origin)", grouped(["sex", "origin"], TPR, P.mean())
WORKLOADS = {
    "rates": Workload(*RATES),
    "significance": Workload("report chi_square_p(by origin)", grouped(["origin"], P.sum(), pl.len())),
    "inequality": Workload("report theil_index", grouped(["truth", "prediction"], pl.len())),
    "scores": Workload("report brier(by origin)", grouped(["origin"], ((SCORE - Y) ** 2).mean())),
    "calibration": Workload("report calibration_error(by sex)", calibration),
    "regression": Workload(
        "truth amount; prediction estimate_of_amount; report mae(by origin), rmse(by origin)",
        grouped(["origin"], ERROR.abs().mean(), (ERROR**2).mean().sqrt()),
    ),
    "ranks": Workload("report roc_auc(by sex)", auc),
    "neighbours": Workload(
        "features amount; report consistency(k=1, by sex), counterfactual_consistency(k=1, by sex)", consistency
    ),
    "Lipschitz": Workload("features amount; report lipschitz_consistency", lipschitz),
    "flips": Workload("report flip_rate(flip=sex)", flipped, job="flip"),
    "weights": Workload(
        "weight weight; report tpr(by sex, origin)",
        grouped(["sex", "origin"], (pl.col("weight") * (Y & P)).sum() / (pl.col("weight") * Y).sum()),
    ),
    "per, intervals": Workload(
        "report equal_opportunity(by origin) per state confidence 95%",
        grouped(["state", "origin"], (Y & P).sum(), Y.sum()),
    ),
    "99,000 groups": Workload("report demographic_parity(by branch)", grouped(["branch"], P.mean())),
    "200 rules": Workload(
        "".join(f"report equal_opportunity(by {by}) where age between {low} and {high};" for by, low, high in RULES),
        lambda rows: [grouped([by], TPR)(rows.filter(pl.col("age").is_between(a, b)))[0] for by, a, b in RULES],
    ),
    "compare": Workload(RATES[0], twice(RATES[1]), job="compare"),
    "scan": Workload(EXPLORED, segments, job="scan"),
    "repair, reweigh": Workload(EXPLORED, reweighed, job="reweigh"),
    "repair, resample": Workload(EXPLORED, resampled, job="resample"),
    "verify": Workload(*RATES, job="verify"),
    "init": Workload("", lambda rows: [rows.select(pl.all().approx_n_unique())], job="init"),
    "explain": Workload(RATES[0], lambda rows: [rows.head(0)], job="explain"),
    "plain Parquet": Workload(*RATES, "plain"),
    "1,000 columns": Workload(*RATES, "1,000 columns"),
    "5,000 files": Workload(*RATES, "5,000 files"),
    "CSV": Workload(*RATES, "csv"),
    "CSV, gzip": Workload(*RATES, "gzip"),
    "CSV, zstd": Workload(*RATES, "zstd"),
    "JSON Lines": Workload(*RATES, "jsonl"),
    "Arrow, LZ4": Workload(*RATES, "arrow"),
    "xlsx": Workload(*RATES, "xlsx"),
}
# A larger workbook takes minutes to write.
MOST_ROWS = {"xlsx": 100_000}
