#!/usr/bin/env python3
"""Times graphrun beside its peers, checks every result, and prints Markdown tables.

The exit status is 1 if any result is wrong.
"""

import argparse
import contextlib
import itertools
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path

import chart
import contest
import machine
import native
import processes
import tables
from engines import ENGINES
from figures import LABELS, Measurements
from rows import ROOT, ROWS, SIZES

EVERY_ENGINE = [*LABELS, "c"]


def say(text: str) -> None:
    print(f"==> {text}", file=sys.stderr)


def empty_kernel_caches(folder: Path) -> None:
    """So that a first call pays for its compilation, and the user's own caches are left alone."""
    for variable in ("GRAPHRUN_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"):
        os.environ[variable] = tempfile.mkdtemp(dir=folder)


def time_calls(arguments: argparse.Namespace, folder: Path, found: Measurements) -> None:
    wants_limit = "limit" in arguments.engines and "large" in arguments.sizes
    limit = native.build_limit(arguments.command, folder) if wants_limit else None
    with contextlib.ExitStack() as stack:
        contestants = [
            stack.enter_context(contextlib.closing(contest.Contestant(engine)))
            for engine in arguments.engines
            if engine in ENGINES
        ]
        found.versions |= {ENGINES[c.engine].module: c.version for c in contestants}
        for size, row in itertools.product(arguments.sizes, arguments.rows):
            say(f"{row}, {size}")
            timer = native.limit_of(limit, ROWS[row]) if limit and size == "large" else None
            found.figures += contest.hold(contestants, row, size, timer)


def measure(arguments: argparse.Namespace, folder: Path) -> Measurements:
    engines, sizes, command = arguments.engines, arguments.sizes, arguments.command
    rows = [ROWS[name] for name in arguments.rows]
    found = Measurements(machine.describe())
    empty_kernel_caches(folder)
    time_calls(arguments, folder, found)
    if programs := [engine for engine in engines if engine in ("command", "script")]:
        say("whole processes")
        empty_kernel_caches(folder)
        for size in (size for size in sizes if size in processes.RUNS):
            for row in rows:
                found.figures += processes.measure(row, size, programs, command)
    if "c" in engines:
        found.call_cost = native.call_cost(command, folder)
    return found


def some_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = text.split(",")
        if unknown := [name for name in names if name not in choices]:
            raise argparse.ArgumentTypeError(f"'{unknown[0]}' is not one of {', '.join(choices)}")
        return [choice for choice in choices if choice in names]

    return parse


def program(name: str) -> Path:
    if path := shutil.which(name):
        return Path(path).resolve()
    raise argparse.ArgumentTypeError(f"'{name}' is not a program; scripts/bench builds one")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, choices in (("rows", ROWS), ("engines", EVERY_ENGINE), ("sizes", SIZES)):
        default, listed = ",".join(choices), f"some of {', '.join(choices)}"
        parser.add_argument(f"--{name}", type=some_of(choices), default=default, help=listed)
    parser.add_argument(
        "--command",
        type=program,
        default=os.environ.get("GRAPHRUN_COMMAND", "graphrun"),
        help="the graphrun command, in its build folder",
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="save every figure here")
    parser.add_argument("--load", type=Path, metavar="FILE", help="report on saved figures instead")
    parser.add_argument(
        "--chart",
        type=Path,
        nargs="?",
        const=ROOT / "docs" / "benchmark.svg",
        metavar="FILE",
        help="draw the chart, by default to docs/benchmark.svg",
    )
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    if arguments.load:
        measurements = Measurements.load(arguments.load)
    else:
        with tempfile.TemporaryDirectory() as folder:
            measurements = measure(arguments, Path(folder))
    if arguments.json:
        measurements.save(arguments.json)
    print(tables.markdown(measurements), end="")
    if arguments.chart:
        chart.draw(measurements, arguments.chart)
    return 0 if all(figure.seconds for figure in measurements.figures) else 1


if __name__ == "__main__":
    sys.exit(main())
