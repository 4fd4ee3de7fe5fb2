#!/usr/bin/env python3
"""Times each workload from the command line, Rust and Python, beside Polars, and prints a Markdown table for each.

Usage: speed.py FOLDER [WORKLOAD ...] [--rows N ...] [--seed N] [--runs N] [--dir DIR]

FOLDER is where `cargo build --release --bins --examples` has put its programs. The command is timed as a whole
process. Polars is timed after its import, with the faster of its two engines.
"""

import argparse
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import fairpolicy
import polars as pl
from workloads import MOST_ROWS, WORKLOADS, Workload, loans, scan, write


def least_seconds(job: Callable[[], object], runs: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        job()
        return time.perf_counter() - start

    return min(once() for _ in range(runs))


def polars_seconds(workload: Workload, rows: Callable[[], pl.LazyFrame], runs: int) -> float:
    return min(
        least_seconds(lambda: pl.collect_all(workload.query(rows()), engine="streaming"), runs),
        least_seconds(lambda: pl.collect_all(workload.query(rows()), engine="in-memory"), runs),
    )


def measure(
    programs: Path, workload: Workload, table: pl.DataFrame, folder: Path, runs: int
) -> Iterator[tuple[str, float, float]]:
    """Each interface, with its time and that of Polars."""
    if not folder.exists():
        write(table, workload.shape, folder)
    command = [str(programs / "fairpolicy"), "check", "-e", workload.policy, str(folder), "--format", "json"]
    ours = least_seconds(lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True), runs)
    yield "Command", ours, polars_seconds(workload, lambda: scan(workload.shape, folder), runs)
    if workload.shape == "parquet":
        theirs = polars_seconds(workload, table.lazy, runs)
        library = [str(programs / "examples/library"), workload.policy, str(folder / "0.parquet"), str(runs)]
        yield "Rust", float(subprocess.check_output(library)), theirs
        yield "Python", least_seconds(lambda: fairpolicy.check(workload.policy, table), runs), theirs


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
            workload, folder = WORKLOADS[name], args.dir / f"{WORKLOADS[name].shape} {rows} {args.seed}"
            if rows <= MOST_ROWS.get(workload.shape, rows):
                for interface, ours, theirs in measure(args.programs, workload, table, folder, args.runs):
                    cells[interface][name].append(f"{ours * 1000:,.1f} ({theirs / ours:.1f}x)")
    for interface, lines in cells.items():
        print(f"\n| {interface} | {' | '.join(f'{rows:,} rows' for rows in args.rows)} |")
        print("|---|" + "--:|" * len(args.rows))
        for name, line in lines.items():
            print(f"| {name} | {' | '.join(line + [''] * (len(args.rows) - len(line)))} |")


if __name__ == "__main__":
    main()
