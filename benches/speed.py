#!/usr/bin/env python3
"""Times each workload from the command line, Rust and Python, beside Polars, and prints a Markdown table for each.

Usage: speed.py FOLDER [WORKLOAD ...] [--rows N ...] [--seed N] [--runs N] [--dir DIR]

FOLDER is where `cargo build --release --bins --examples` has put its programs. The command is timed as a whole
process. Polars is timed after its import, with the faster of its two engines.
"""

import argparse
import hashlib
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import fairpolicy
import polars as pl
from workloads import MOST_ROWS, WORKLOADS, Query, Workload, loans, scan, write

# What takes this long is timed only twice. The first run also pays for fresh memory.
LONG_SECONDS = 2


def least_seconds(job: Callable[[], object], runs: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    first = once()
    return min([first] + [once() for _ in range(1, runs if first < LONG_SECONDS else min(runs, 2))])


def polars_seconds(query: Query, rows: Callable[[], pl.LazyFrame], runs: int) -> float:
    return min(
        least_seconds(lambda: pl.collect_all(query(rows()), engine="streaming"), runs),
        least_seconds(lambda: pl.collect_all(query(rows()), engine="in-memory"), runs),
    )


def command(program: Path, workload: Workload, data: Path, scratch: Path) -> list[str | Path]:
    given: list[str | Path] = ["-e", workload.policy, data, "--format", "json"]
    match workload.job:
        case "compare":
            return [program, "compare", data, *given]
        case "flip":
            return [program, "check", *given, "--model", "cat"]
        case "reweigh" | "resample":
            return [program, "repair", *given, "--method", workload.job, "--out", scratch / "out.parquet"]
        case "verify":
            subprocess.check_output([program, "check", *given, "--output", f"json={scratch / 'report.json'}"])
            return [program, "verify", scratch / "report.json"]
        case "init":
            return [program, "init", data]
        case "explain":
            return [program, "explain", *given[:3]]
    return [program, workload.job, *given]


def run(words: list[str | Path], scratch: Path) -> None:
    # `init` never overwrites.
    (scratch / "fairness.fair").unlink(missing_ok=True)
    subprocess.run(words, stdout=subprocess.DEVNULL, check=True, cwd=scratch)


def with_files(workload: Workload, data: Path, scratch: Path) -> Query:
    """The query, with the files that the command also has to write, send to the model or hash."""

    def query(rows: pl.LazyFrame) -> list[pl.LazyFrame]:
        found = workload.query(rows)
        match workload.job:
            case "flip":
                with (
                    (scratch / "answers.csv").open("wb") as answers,
                    subprocess.Popen("cat", stdin=subprocess.PIPE, stdout=answers) as model,
                ):
                    assert model.stdin
                    found[0].drop("truth", "changed").sink_csv(model.stdin)
                after = pl.scan_csv(scratch / "answers.csv").select("prediction").collect().to_series()
                return [rows.select((pl.col("prediction") != after).mean())]
            case "reweigh" | "resample":
                return [found[0].sink_parquet(scratch / "theirs.parquet", compression="snappy", lazy=True)]
            case "verify":
                hashlib.sha256((data / "0.parquet").read_bytes())
        return found

    return query


IN_PYTHON: dict[str, Callable[[str, pl.DataFrame], object]] = {
    "check": fairpolicy.check,
    "flip": lambda policy, table: fairpolicy.check(policy, table, model=lambda rows: rows["prediction"]),
    "compare": lambda policy, table: fairpolicy.compare(policy, table, table),
    "scan": fairpolicy.scan,
    "reweigh": lambda policy, table: fairpolicy.repair(policy, table, method="reweigh"),
    "resample": fairpolicy.repair,
}


def measure(
    programs: Path, workload: Workload, table: pl.DataFrame, folder: Path, runs: int
) -> Iterator[tuple[str, float, float]]:
    """Each interface, with its time and that of Polars."""
    if not folder.exists():
        write(table, workload.shape, folder)
    with tempfile.TemporaryDirectory() as scratch:
        words = command(programs / "fairpolicy", workload, folder, Path(scratch))
        ours = least_seconds(lambda: run(words, Path(scratch)), runs)
        yield (
            "Command",
            ours,
            polars_seconds(with_files(workload, folder, Path(scratch)), lambda: scan(workload.shape, folder), runs),
        )
    if workload.shape == "parquet" and workload.job in IN_PYTHON:
        theirs = polars_seconds(workload.query, table.lazy, runs)
        library = [
            str(programs / "examples/library"),
            workload.job,
            workload.policy,
            str(folder / "0.parquet"),
            str(runs),
        ]
        yield "Rust", float(subprocess.check_output(library)), theirs
        yield "Python", least_seconds(lambda: IN_PYTHON[workload.job](workload.policy, table), runs), theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 1_000_000, 10_000_000])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--dir", type=Path, default=Path(tempfile.gettempdir()) / "fairpolicy-speed")
    args = parser.parse_args()
    cells: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for rows in args.rows:
        table = loans(rows, args.seed)
        for name in args.workloads:
            workload, folder = WORKLOADS[name], args.dir.resolve() / f"{WORKLOADS[name].shape} {rows} {args.seed}"
            if rows <= MOST_ROWS.get(workload.shape, rows):
                for interface, ours, theirs in measure(args.programs.resolve(), workload, table, folder, args.runs):
                    cells[interface][name].append(f"{ours * 1000:,.1f} ({theirs / ours:.1f}x)")
    for interface, lines in cells.items():
        print(f"\n| {interface} | {' | '.join(f'{rows:,} rows' for rows in args.rows)} |")
        print("|---|" + "--:|" * len(args.rows))
        for name, line in lines.items():
            print(f"| {name} | {' | '.join(line + [''] * (len(args.rows) - len(line)))} |")


if __name__ == "__main__":
    main()
