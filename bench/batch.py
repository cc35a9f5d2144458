"""Times `graphrun batch` beside a NumPy loop, at two lengths of list, and ranks beside one rank."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

COMMAND = str(Path(os.environ.get("GRAPHRUN_COMMAND", "build/graphrun")).resolve())
SHAPE = (64, 64)
RUNS = 5

BATCH = [COMMAND, "batch", "-q", "-e", "c = a * b + 1", "-o", "c=out/{id}.npy"]
BATCH += ["-i", "a=in/{id}_a.npy", "-i", "b=in/{id}_b.npy"]
LOOP = """
import glob, os, time
import numpy as np

start = time.perf_counter()
os.mkdir("out")
for path in glob.glob("in/*_a.npy"):
    name = path[3:-6]
    np.save(f"out/{name}.npy", np.load(path) * np.load(f"in/{name}_b.npy") + 1)
os.sync()
print(time.perf_counter() - start)
"""
HEAVY = "y = sum(pow(2 + sin(x + arange(16384)), 1.5) * arctan(x - arange(16384)), axis=1)"


def timed(line: list[str], folder: Path) -> tuple[float, str]:
    start = time.perf_counter()
    printed = subprocess.check_output(line, cwd=folder, text=True)
    return time.perf_counter() - start, printed


def afresh(line: list[str], folder: Path) -> tuple[float, str]:
    """Old outputs are only moved, so that deleting them does not slow the disk meanwhile."""
    if (folder / "out").exists():
        (folder / "out").rename(tempfile.mkdtemp(dir=folder))
    os.sync()
    return timed(line, folder)


def medians(*trials: Callable[[], float]) -> list[float]:
    """The trials take turns, so that all meet the same machine."""
    rounds = [[trial() for trial in trials] for _ in range(RUNS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def make_jobs(folder: Path, count: int) -> Path:
    (folder / "in").mkdir(parents=True)
    rng = np.random.default_rng(count)
    for number in range(count):
        for name in "ab":
            np.save(folder / f"in/{number}_{name}.npy", rng.random(SHAPE, np.float32))
    return folder


def check_outputs(folder: Path) -> None:
    for a in folder.glob("in/*_a.npy"):
        name = a.name.removesuffix("_a.npy")
        want = np.load(a) * np.load(folder / f"in/{name}_b.npy") + 1
        if not np.array_equal(np.load(folder / f"out/{name}.npy"), want):
            sys.exit(f"job {name} is wrong")


def peak_kib(folder: Path) -> int:
    afresh(["/usr/bin/time", "-f", "%M", "-o", "peak", *BATCH], folder)
    return int((folder / "peak").read_text())


def against_numpy(folder: Path) -> None:
    loops = []

    def loop() -> float:
        seconds, printed = afresh([sys.executable, "-c", LOOP], folder)
        loops.append(float(printed))
        return seconds

    theirs, ours, again = medians(
        loop, lambda: afresh(BATCH, folder)[0], lambda: timed(BATCH, folder)[0]
    )
    check_outputs(folder)
    bare = statistics.median(loops)
    print(f"2,000 jobs: {ours:.3f} s, and {again:.3f} s to find them all up to date")
    print(f"  NumPy and a sync: {theirs:.3f} s, {theirs / ours:.1f}x")
    print(f"  the same without starting Python: {bare:.3f} s, {bare / ours:.1f}x")


def against_fewer(few: Path, many: Path) -> None:
    short, long = medians(lambda: afresh(BATCH, few)[0], lambda: afresh(BATCH, many)[0])
    check_outputs(many)
    listed = [len(afresh([*BATCH, "--dry-run"], folder)[1]) >> 10 for folder in (few, many)]
    peaks = [statistics.median(peak_kib(folder) for _ in range(RUNS)) for folder in (few, many)]
    print(f"20,000 jobs: {long:.3f} s, {long / short:.1f} times as long as 2,000")
    print(f"  peak memory {peaks[1]} KiB, {peaks[1] - peaks[0]} more")
    print(f"  their list, as --dry-run prints it, is {listed[1] - listed[0]} KiB longer")


def against_one_rank(folder: Path) -> None:
    def launch(ranks: int) -> float:
        line = ["mpirun", "--allow-run-as-root", "-n", str(ranks), COMMAND, "-q", "--threads", "1"]
        return timed([*line, "-e", HEAVY, "-i", "x=x.npy", "-o", f"y={ranks}.npy"], folder)[0]

    np.save(folder / "x.npy", np.linspace(0, 1, 100_000)[:, None])
    one, two = medians(lambda: launch(1), lambda: launch(2))
    if (folder / "1.npy").read_bytes() != (folder / "2.npy").read_bytes():
        sys.exit("two ranks and one disagree")
    print(f"one rank: {one:.2f} s; two ranks: {two:.2f} s, {one / two:.2f}x")


def main() -> None:
    parts = sys.argv[1:] or ["numpy", "length", "ranks"]
    with tempfile.TemporaryDirectory() as scratch:
        few = make_jobs(Path(scratch, "few"), 2000)
        if "numpy" in parts:
            against_numpy(few)
        if "length" in parts:
            against_fewer(few, make_jobs(Path(scratch, "many"), 20000))
        if "ranks" in parts and shutil.which("mpirun"):
            against_one_rank(Path(scratch))
        elif "ranks" in parts:
            print("ranks: skipped, since there is no mpirun")


if __name__ == "__main__":
    main()
