#!/usr/bin/env python3
"""Measures how often 95% intervals hold the true value, on samples drawn from known populations.

Usage: coverage.py BINARY [SEED]

Each scenario draws 1,000 samples, as strata of one file. It prints a Markdown table, and exits 1 if an interval
misses more than 7.5% of the time, or more than 6.5% of the time on one side.
"""

import json
import math
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

SAMPLES = 1000
MOST_MISSES, MOST_ON_ONE_SIDE = 0.075, 0.065

Columns = dict[str, NDArray[np.generic]]
Draw = Callable[[np.random.Generator], Columns]


@dataclass
class Scenario:
    name: str
    policy: str
    draw: Draw
    # None for a metric of neighbours, whose true value is its expectation at the sample's size.
    truth: float | None
    # Which result of each sample is held against the truth.
    group: int = 0


def groups(sizes: list[int]) -> NDArray[np.int64]:
    return np.repeat(np.arange(len(sizes)), sizes)


def rates(chances: list[float], sizes: list[int], spread: float = 0) -> Draw:
    def draw(rng: np.random.Generator) -> Columns:
        g = groups(sizes)
        return {"g": g, "prediction": rng.random(len(g)) < np.array(chances)[g], "w": rng.lognormal(0, spread, len(g))}

    return draw


def errors(tprs: list[float], fprs: list[float], sizes: list[int]) -> Draw:
    def draw(rng: np.random.Generator) -> Columns:
        g = groups(sizes)
        truth = rng.random(len(g)) < 0.4
        chance = np.where(truth, np.array(tprs)[g], np.array(fprs)[g])
        return {"g": g, "truth": truth, "prediction": rng.random(len(g)) < chance}

    return draw


def scores(aucs: list[float], sizes: list[int]) -> Draw:
    shifts = np.array([math.sqrt(2) * statistics.NormalDist().inv_cdf(auc) for auc in aucs])

    def draw(rng: np.random.Generator) -> Columns:
        g = groups(sizes)
        truth = rng.random(len(g)) < 0.4
        return {"g": g, "truth": truth, "score": rng.normal(truth * shifts[g])}

    return draw


def calibrated(size: int) -> Draw:
    def draw(rng: np.random.Generator) -> Columns:
        score = rng.random(size)
        return {"g": groups([size // 2] * 2), "score": score, "truth": rng.random(size) < score}

    return draw


def regression(scales: list[float], sizes: list[int]) -> Draw:
    def draw(rng: np.random.Generator) -> Columns:
        g = groups(sizes)
        truth = rng.normal(0, 4, len(g))
        return {"g": g, "truth": truth, "prediction": truth + rng.laplace(0, np.array(scales)[g])}

    return draw


def cloud(size: int, width: int, noise: float, offset: float = 0) -> Draw:
    def draw(rng: np.random.Generator) -> Columns:
        x = rng.normal(size=(width, size))
        margin = x[0] + noise * rng.normal(size=size) - offset
        features: Columns = {f"x{i}": column for i, column in enumerate(x)}
        return {
            **features,
            "g": rng.integers(2, size=size),
            "prediction": margin > 0,
            "score": 1 / (1 + np.exp(-margin)),
        }

    return draw


def with_heavy_rows(plain: Draw, share: float, weight: float) -> Draw:
    def draw(rng: np.random.Generator) -> Columns:
        columns = plain(rng)
        places = rng.permutation(len(columns["g"]))
        return {**columns, "w": np.where(places < share * len(places), weight, 1.0)}

    return draw


def levels(chances: list[list[float]], size: int) -> Draw:
    def draw(rng: np.random.Generator) -> Columns:
        score = np.concatenate([rng.choice(len(own), size, p=own) for own in chances])
        return {"g": groups([size] * len(chances)), "score": score}

    return draw


def with_few_refusals_kept(plain: Draw, weight: float) -> Draw:
    def draw(rng: np.random.Generator) -> Columns:
        columns = plain(rng)
        return {**columns, "w": np.where(columns["prediction"], 1.0, weight)}

    return draw


def mcc(tp: float, fp: float, fn: float, tn: float) -> float:
    return (tp * tn - fp * fn) / math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))


EIGHT = [2000, 800, 400, 200, 100, 60, 40, 30]
WORST_GAP = "aggregate worst_gap(x) = max(abs(x - median(x))); report selection_rate(by g, agg worst_gap)"
NEAR = "features=[x0, x1]"
WIDE = f"features=[{', '.join(f'x{i}' for i in range(24))}]"
SCENARIOS = [
    Scenario("`demographic_parity`, fair, 8 groups", "report demographic_parity(by g)", rates([0.3] * 8, EIGHT), 0),
    Scenario(
        "`demographic_parity`, a group of 12", "report demographic_parity(by g)", rates([0.98, 0.88], [500, 12]), 0.1
    ),
    Scenario("`equalized_odds`, fair", "report equalized_odds(by g)", errors([0.7] * 3, [0.2] * 3, [600, 200, 60]), 0),
    Scenario(
        "`equalized_odds`, gap of 0.15",
        "report equalized_odds(by g)",
        errors([0.8, 0.65], [0.2, 0.1], [600, 150]),
        0.15,
    ),
    Scenario("`impact_ratio`, fair", "report impact_ratio(by g)", rates([0.3] * 4, [900, 300, 100, 40]), 1, 3),
    Scenario("`impact_ratio` of 0.75", "report impact_ratio(by g)", rates([0.4, 0.38, 0.3], [500, 200, 80]), 0.75, 2),
    Scenario(
        "`adverse_impact_ratio`, rare",
        "report adverse_impact_ratio(by g, against=0)",
        rates([0.06, 0.09], [80, 60]),
        1.5,
        1,
    ),
    Scenario("`roc_auc` of 0.8, 300 rows", "report roc_auc", scores([0.8], [300]), 0.8),
    Scenario("`roc_auc` of 0.95, 30 rows", "report roc_auc", scores([0.95], [30]), 0.95),
    Scenario("range of `roc_auc`, fair", "report roc_auc(by g, agg range)", scores([0.8] * 3, [500, 200, 60]), 0),
    Scenario("`average_precision`", "report average_precision", calibrated(200), 5 / 6),
    Scenario("`calibration_error`, calibrated", "report calibration_error", calibrated(500), 0),
    Scenario("`scoring_rate`", "report scoring_rate(by g)", calibrated(100), 0.5),
    Scenario("`mae`, 20 rows", "report mae", regression([1], [20]), 1),
    Scenario("range of `mae`, gap of 0.3", "report mae(by g, agg range)", regression([1, 1.3], [400, 100]), 0.3),
    Scenario("`r2`", "report r2", regression([1], [100]), 1 - 2 / 16),
    Scenario("`sd_of`, 30 rows", "report sd_of(prediction - truth)", regression([1], [30]), math.sqrt(2)),
    Scenario("`mcc`, 50 rows", "report mcc", errors([0.8], [0.1], [50]), mcc(0.32, 0.06, 0.08, 0.54)),
    Scenario(
        "`between_group_entropy`, fair",
        "report between_group_entropy(by g, alpha=1)",
        errors([0.7] * 4, [0.2] * 4, [400] * 4),
        0,
    ),
    Scenario(
        "`kl_divergence`, fair", "report kl_divergence(by g, against=0)", errors([0.7] * 2, [0.2] * 2, [400, 100]), 0, 1
    ),
    Scenario("weighted rate, 60 rows", "weight w; report selection_rate", rates([0.15], [60], 1), 0.15),
    Scenario("weighted gap, fair", "weight w; report demographic_parity(by g)", rates([0.3] * 3, [500, 200, 60], 1), 0),
    Scenario("a user's aggregate, fair", WORST_GAP, rates([0.3] * 8, EIGHT), 0),
    Scenario(
        "a user's aggregate of 0.15", WORST_GAP, rates([0.45, 0.42, 0.4, 0.38, 0.25], [900, 300, 300, 200, 100]), 0.15
    ),
    Scenario("`consistency`", f"report consistency({NEAR})", cloud(400, 2, 0.5), None),
    Scenario("`consistency`, rare positives", f"report consistency({NEAR})", cloud(400, 2, 3, 5), None),
    Scenario("`consistency`, 24 features", f"report consistency({WIDE})", cloud(200, 24, 3, 4), None),
    Scenario(
        "`counterfactual_consistency`", f"report counterfactual_consistency(by g, {NEAR})", cloud(400, 2, 2, 3), None
    ),
    Scenario("`lipschitz_consistency`", f"report lipschitz_consistency({NEAR})", cloud(400, 2, 0.2), None),
    Scenario("`flip_test`", f"report flip_test(g == 0, {NEAR})", cloud(400, 2, 1), None),
    Scenario("`flip_test`, few voters", f"report flip_test(x2 > 1.5, {NEAR})", cloud(600, 3, 1), None),
    Scenario("`pr_auc`", "report pr_auc", calibrated(200), 5 / 6),
    *(
        Scenario(f"{name}, a few rows heavy", f"weight w; report {call}", with_heavy_rows(draw, 0.1, 50), truth)
        for name, call, draw, truth in [
            ("a rate of 0.9", "selection_rate", rates([0.9], [100]), 0.9),
            ("a gap of 0.1", "demographic_parity(by g)", rates([0.95, 0.85], [300, 100]), 0.1),
            ("`roc_auc`", "roc_auc", scores([0.9], [200]), 0.9),
            ("`brier`", "brier", calibrated(100), 1 / 6),
            ("`mae`", "mae", regression([1], [100]), 1),
        ]
    ),
    Scenario(
        "a rate, one refusal in 20 kept",
        "weight w; report selection_rate(by g)",
        with_few_refusals_kept(rates([0.8, 0.95], [1000, 40]), 20),
        0.95 / 1.95,
        1,
    ),
    Scenario(
        "`scoring_impact_ratio`, five levels",
        "report scoring_impact_ratio(by g)",
        levels([[0.05, 0.15, 0.285, 0.315, 0.2], [0.05, 0.15, 0.285, 0.415, 0.1]], 500),
        0.5,
        1,
    ),
    Scenario(
        "mean of 50 rates of 10 rows", "report selection_rate(by g, agg mean)", rates([0.05] * 50, [10] * 50), 0.05
    ),
    Scenario("`sd_of`, 5 rows", "report sd_of(truth)", regression([1], [5]), 4),
    Scenario("`mae`, 5 rows far worse than 500", "report mae(by g)", regression([1, 5], [500, 5]), 5, 1),
]


def measure(binary: str, scenario: Scenario, rng: np.random.Generator) -> bool:
    frames = [pl.DataFrame(scenario.draw(rng)).with_columns(sample=sample) for sample in range(SAMPLES)]
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "samples.parquet"
        pl.concat(frames).write_parquet(data)
        command = [binary, "check", "-e", f"{scenario.policy} per sample confidence 95%", str(data), "--format", "json"]
        results = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["rules"][0]["results"]
    results = [result for result in results[scenario.group :: len(results) // SAMPLES] if result["interval"]]
    truth = statistics.fmean(result["value"] for result in results) if scenario.truth is None else scenario.truth
    ends = [(result["interval"][0], result["interval"][1]) for result in results]
    above = sum(low is not None and low > truth + 1e-9 for low, _ in ends) / len(ends)
    below = sum(high is not None and high < truth - 1e-9 for _, high in ends) / len(ends)
    width = statistics.median(math.inf if None in (low, high) else high - low for low, high in ends)
    held = len(ends) >= 0.98 * SAMPLES and above + below <= MOST_MISSES and max(above, below) <= MOST_ON_ONE_SIDE
    mark = "" if held else " SHORT"
    print(f"| {scenario.name} | {1 - above - below:.1%} | {above:.1%} | {below:.1%} | {width:.3f} |{mark}")
    return held


def main() -> int:
    rng = np.random.default_rng(int(sys.argv[2]) if len(sys.argv) > 2 else 1)
    print("| Scenario | Holds the truth | Wholly above | Wholly below | Median width |\n|---|--:|--:|--:|--:|")
    held = [measure(sys.argv[1], scenario, rng) for scenario in SCENARIOS]
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
