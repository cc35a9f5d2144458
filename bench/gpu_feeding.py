#!/usr/bin/env python3
"""Measures what a device costs on data from the host, for the cost rule, and checks the rule.

The check times whole processes with an empty kernel cache: the command from file to file, and a
script on NumPy arrays. The exit status is 1 if default settings chose the device and lost.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import graphrun

COMMAND = os.environ.get("GRAPHRUN_COMMAND", "graphrun")
NO_CACHE = {"CUDA_CACHE_DISABLE": "1"}  # NVRTC has one of its own
SCRIPT = """import sys, numpy, graphrun
text, path, threads, backend = sys.argv[1:]
graphrun.evaluate(text, x=numpy.load(path, "r"), threads=int(threads), backend=backend or None)"""


def chain(step: str, length: int) -> str:
    steps = [f"_{i + 1} = {step.format(f'_{i}')}" for i in range(length)]
    return "; ".join(["_0 = x", *steps, f"y = _{length}"])


EXPRESSIONS = {
    "add": "y = x + 1",
    "4 sines": chain("sin({})", 4),
    "32 sines": chain("sin({})", 32),
    "128 sines": chain("sin({})", 128),
    "128 exps": chain("exp(-{})", 128),
    "64 arcsinhs": chain("arcsinh(float64({}))", 64),
    "24 powers": chain("float64({}) ** 0.99", 24),
    "1000 products": chain("{} * x + 0.1", 1000),
}


class Processes:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def seconds(self, command: list[str], cached: bool = False) -> float:
        with TemporaryDirectory() as empty:
            cache = {"GRAPHRUN_CACHE_DIR": str(self.folder / "cache") if cached else empty}
            start = time.perf_counter()
            subprocess.run(
                command, check=True, env=os.environ | cache | NO_CACHE, capture_output=True
            )
            return time.perf_counter() - start

    def job(self, text: str, name: str, threads: int, backend: str) -> list[str]:
        options = ["--threads", str(threads), *(["--backend", backend] if backend else [])]
        return ["-e", text, "-i", f"x={self.folder / name}", *options]

    def files(
        self, text: str, name: str, threads: int, backend: str, cached: bool = False
    ) -> float:
        (output := self.folder / "y.npy").unlink(missing_ok=True)
        job = self.job(text, name, threads, backend)
        return self.seconds([COMMAND, *job, "-o", f"y={output}"], cached)

    def arrays(self, text: str, name: str, threads: int, backend: str) -> float:
        arguments = [text, str(self.folder / name), str(threads), backend]
        return self.seconds([sys.executable, "-c", SCRIPT, *arguments])

    def choice(self, text: str, name: str, threads: int) -> str:
        plan = [COMMAND, "plan", "--json", *self.job(text, name, threads, "")]
        return str(json.loads(subprocess.check_output(plan))["stages"][0]["backend"])


def measure_start(processes: Processes, backend: str) -> None:
    for name, text in EXPRESSIONS.items():
        processes.files(text, "medium.npy", 1, backend, cached=True)
        cached, empty = (processes.files(text, "medium.npy", 1, backend, c) for c in (True, False))
        print(f"{name:<14} starts in {cached:.2f} s, and builds in {empty - cached:.2f} s more")


def measure_transfers(x: np.ndarray, backend: str) -> None:
    out = np.ones_like(x)
    for threads in (1, 2, 4, 8, 16):
        times = []
        for _ in range(4):
            start = time.perf_counter()
            graphrun.evaluate("x + 1", x=x, out=out, threads=threads, backend=backend)
            times.append(time.perf_counter() - start)
        print(f"{threads:2} threads move {2 * x.nbytes / min(times) / 1e9:.1f} GB/s, up plus down")


def check_rule(processes: Processes, backend: str, thread_counts: list[int]) -> bool:
    print(f"{'seconds':<14}threads  default  files: cpu  device  arrays: cpu  device")
    never_slower = True
    for threads in thread_counts:
        for name, text in EXPRESSIONS.items():
            choice = processes.choice(text, "large.npy", threads)
            pairs = [
                [run(text, "large.npy", threads, side) for side in ("cpu", backend)]
                for run in (processes.files, processes.arrays)
            ]
            lost = choice != "cpu" and any(device > cpu for cpu, device in pairs)
            cells = "".join(f"{cpu:12.2f}{device:8.2f}" for cpu, device in pairs)
            print(f"{name:<14}{threads:7}  {choice:<7}{cells}{'  SLOWER' * lost}", flush=True)
            never_slower &= not lost
    return never_slower


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="cuda")
    parser.add_argument("--elements", type=int, default=1 << 26)
    parser.add_argument("--threads", type=int, nargs="*", default=[os.cpu_count(), 2])
    options = parser.parse_args()
    x = np.random.default_rng(0).random(options.elements, np.float32)
    with TemporaryDirectory() as folder:
        processes = Processes(Path(folder))
        np.save(processes.folder / "medium.npy", x[: 1 << 16])
        np.save(processes.folder / "large.npy", x)
        measure_start(processes, options.backend)
        measure_transfers(x, options.backend)
        return 0 if check_rule(processes, options.backend, options.threads) else 1


if __name__ == "__main__":
    sys.exit(main())
