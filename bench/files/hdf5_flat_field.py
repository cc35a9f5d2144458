"""Flat-field correction of a compressed HDF5 stack, as whole processes: graphrun, and h5py."""

import statistics
import subprocess
import sys
import tempfile
import time
from os import environ
from pathlib import Path

import h5py
import numpy as np

COMMAND = environ.get("GRAPHRUN_COMMAND", "build/graphrun")
FRAME = (1024, 1024)
STACKS = {"data": (96, 9000), "data_white": (10, 20000), "data_dark": (10, 100)}  # frames, counts
RUNS = 3

GRAPH = """
dark = mean(float32(darks), axis=0)
y = (float32(x) - dark) / maximum(mean(float32(flats), axis=0) - dark, 1e-6)
"""

# Frame by frame, which is faster than the whole stack at once and takes far less memory.
SCRIPT = """
import sys, h5py, numpy as np

with h5py.File(sys.argv[1]) as scan, h5py.File(sys.argv[2], "w") as out:
    x, flats, darks = (scan[f"exchange/{name}"] for name in ("data", "data_white", "data_dark"))
    dark = darks[()].mean(axis=0, dtype="f4")
    span = np.maximum(flats[()].mean(axis=0, dtype="f4") - dark, 1e-6)
    packing = {"compression": 1, "shuffle": True, "chunks": (1, *x.shape[1:])}
    y = out.create_dataset("y", x.shape, "f4", **(packing if sys.argv[3] == "deflate" else {}))
    for i in range(len(x)):
        y[i] = (x[i] - dark) / span
"""


def make_scan(path: Path) -> None:
    rng = np.random.default_rng(0)
    with h5py.File(path, "w") as scan:
        for name, (frames, counts) in STACKS.items():
            noise = rng.standard_normal((frames, *FRAME), np.float32) * counts**0.5
            data = (counts + noise).astype(np.uint16)
            options = {"chunks": (1, *FRAME), "compression": "gzip", "shuffle": True}
            scan.create_dataset(f"exchange/{name}", data=data, **options)


def command_line(scan: Path, out: Path, codec: str) -> list[str]:
    line = [COMMAND, "--quiet", "-e", GRAPH, "-o", f"y={out}", "--compress", codec]
    for name, stack in zip(("x", "flats", "darks"), STACKS, strict=True):
        line += ["-i", f"{name}={scan}:/exchange/{stack}"]
    return line


def timed(line: list[str], out: Path) -> float:
    out.unlink(missing_ok=True)  # graphrun would sync a file that replaces another
    start = time.perf_counter()
    subprocess.run(line, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def compare(scan: Path, codec: str) -> None:
    ours, theirs = scan.with_name("ours.h5"), scan.with_name("theirs.h5")
    script = [sys.executable, "-c", SCRIPT, str(scan), str(theirs), codec]
    mine = statistics.median(timed(command_line(scan, ours, codec), ours) for _ in range(RUNS))
    other = statistics.median(timed(script, theirs) for _ in range(RUNS))
    with h5py.File(ours) as got, h5py.File(theirs) as want:
        if not np.allclose(got["y"], want["y"], rtol=1e-6, atol=0):
            sys.exit("graphrun and h5py disagree")
    print(f"--compress {codec:8} graphrun {mine:6.3f} s  h5py {other:6.3f} s  {other / mine:.1f}x")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scan = Path(folder, "scan.h5")
        make_scan(scan)
        for codec in sys.argv[1:] or ["none", "deflate"]:
            compare(scan, codec)


if __name__ == "__main__":
    main()
