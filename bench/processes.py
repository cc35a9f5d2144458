"""Times whole processes, from .npy files to .npy files: the command, and the plain NumPy script."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import graphrun
from check import all_agree
from figures import Figure
from rows import ROOT, Array, Row

RUNS = {"large": 3, "small": 5}
Files = dict[str, Path]


def command_line(row: Row, command: Path, inputs: Files, outputs: Files) -> list[str]:
    line = [str(command), str(row.graph), "--quiet"]
    for flag, files in (("-i", inputs), ("-o", outputs)):
        for name, path in files.items():
            line += [flag, f"{name}={path}"]
    return line


def script_line(row: Row, inputs: Files, outputs: Files) -> list[str]:
    script = ROOT / "bench" / "numpy_script.py"
    return [
        *map(str, (sys.executable, script, row.name, *inputs.values(), "--", *outputs.values()))
    ]


def seconds_of(line: list[str], outputs: Files) -> float:
    for path in outputs.values():
        path.unlink(missing_ok=True)  # graphrun would sync a file that replaces another
    start = time.perf_counter()
    subprocess.run(line, check=True)
    return time.perf_counter() - start


def peak_bytes_of(line: list[str], outputs: Files) -> int:
    """Through GNU time, since a child of this process would report this one's peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        seconds_of(["time", "--format=%M", f"--output={report.name}", *line], outputs)
        return 1024 * int(report.read())


def load_like(path: Path, answer: Array) -> Array:
    """A .npy file holds bfloat16 as bytes without a type."""
    result: Array = np.load(path, mmap_mode="r")
    return result.view(answer.dtype) if result.dtype.kind == "V" else result


def measure(row: Row, size: str, engines: list[str], command: Path) -> Iterator[Figure]:
    arrays = row.inputs(size)
    answers = row.answers(arrays)
    with tempfile.TemporaryDirectory() as folder:
        inputs, outputs = (
            {name: Path(folder, f"{name}.npy") for name in names}
            for names in (arrays, graphrun.load(row.graph).outputs)
        )
        for name, path in inputs.items():
            np.save(path, arrays[name])
        lines = {
            "command": command_line(row, command, inputs, outputs),
            "script": script_line(row, inputs, outputs),
        }
        for engine in engines:
            peak = peak_bytes_of(lines[engine], outputs)
            times = [seconds_of(lines[engine], outputs) for _ in range(RUNS[size])]
            right = all_agree(row, [*map(load_like, outputs.values(), answers)], answers)
            seconds = statistics.median(times) if right else None
            yield Figure(engine, row.name, size, seconds, peak_bytes=peak)
