"""Blends two bfloat16 checkpoints, as whole processes: graphrun, and the usual PyTorch script."""

import statistics
import subprocess
import sys
import tempfile
import time
from os import environ
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

COMMAND = environ.get("GRAPHRUN_COMMAND", "build/graphrun")
NAMES = [f"layers.{layer}.weight" for layer in range(16)]
SHAPE = (2048, 4096)  # 256 MiB in each checkpoint
RUNS = 3

SCRIPT = """
import sys, time
from safetensors.torch import load_file, save_file

start = time.perf_counter()
a, b = load_file(sys.argv[1]), load_file(sys.argv[2])
save_file({k: (0.3 * a[k].float() + 0.7 * b[k].float()).bfloat16() for k in a}, sys.argv[3])
print(time.perf_counter() - start)
"""


def command_line(a: Path, b: Path, out: Path) -> list[str]:
    line = [COMMAND, "--quiet"]
    for i, name in enumerate(NAMES):
        line += ["-e", f"out{i} = bfloat16(0.3 * float32(a{i}) + 0.7 * float32(b{i}))"]
        line += ["-i", f"a{i}={a}:{name}", "-i", f"b{i}={b}:{name}", "-o", f"out{i}={out}:{name}"]
    return line


def timed(line: list[str], out: Path) -> tuple[float, str]:
    out.unlink(missing_ok=True)  # graphrun would sync a file that replaces another
    start = time.perf_counter()
    printed = subprocess.check_output(line, text=True)
    return time.perf_counter() - start, printed


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        a, b, ours, theirs = (Path(folder, f"{name}.safetensors") for name in "abcd")
        for path in (a, b):
            save_file({name: torch.randn(SHAPE).bfloat16() for name in NAMES}, path)
        script = [sys.executable, "-c", SCRIPT, str(a), str(b), str(theirs)]
        our_runs = [timed(command_line(a, b, ours), ours) for _ in range(RUNS)]
        their_runs = [timed(script, theirs) for _ in range(RUNS)]
        got, want = load_file(ours), load_file(theirs)
        if got.keys() != want.keys() or not all(torch.equal(got[k], want[k]) for k in want):
            sys.exit("graphrun and PyTorch disagree")
    seconds = statistics.median(whole for whole, _ in our_runs)
    print(f"{'graphrun':24} {seconds:6.3f} s")
    for label, other in {
        "PyTorch": statistics.median(whole for whole, _ in their_runs),
        "PyTorch without imports": statistics.median(float(work) for _, work in their_runs),
    }.items():
        print(f"{label:24} {other:6.3f} s  {other / seconds:.1f}x")


if __name__ == "__main__":
    main()
