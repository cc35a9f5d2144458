#!/usr/bin/env python3
"""Times workloads on data that lives on a CUDA device, beside torch.compile, JAX and cupy.fuse.

A time is the median over rounds of warm calls, with one wait for the device at the end of each
round; in the last table a round is one call. Every engine allocates its results, and graphrun is
also timed with `out`. Where cupy.fuse refuses a workload, plain CuPy stands in. Eager PyTorch holds
the data, gives the answers that graphrun's are checked against, and is shown but sets no target.
The exit status is 1 if a result is wrong or a target is missed.
"""

import argparse
import importlib
import importlib.util
import os
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import graphrun
from gpu_workloads import CORE, WORKLOADS, Workload, function_of

Tensors = dict[str, Any]
Call = Callable[[], Any]

PEERS = ["torch", "jax", "cupy"]
SHARE_OF_COPY = 0.9
SMALL_SIDE = 32  # where only the cost of a call counts


@dataclass
class Row:
    workload: Workload
    calls: dict[str, Call]  # by engine
    bytes_moved: int
    right: bool


class Bench:
    def __init__(self, device: str, seconds: float, peers: list[str]) -> None:
        self.torch: Any = importlib.import_module("torch")
        self.device, self.seconds, self.peers = device, seconds, peers

    def random(self, dtype_name: str, shape: Any) -> Any:
        dtype = getattr(self.torch, dtype_name)
        if dtype.is_floating_point or dtype.is_complex:
            return self.torch.rand(shape, dtype=dtype, device=self.device)
        return self.torch.randint(1, 100, shape, device=self.device).to(dtype)

    def time_round(self, call: Call, count: int, engine: str) -> float:
        wait = getattr(self.torch, self.device).synchronize
        start = time.perf_counter()
        for _ in range(count - 1):
            call()
        results = call()
        results[0].block_until_ready() if engine == "jax" else wait()
        return (time.perf_counter() - start) / count

    def time(self, call: Call, count: int, engine: str = "") -> float:
        times = [self.time_round(call, count, engine)]
        while len(times) < 4 or sum(times[1:]) * count < self.seconds:
            times.append(self.time_round(call, count, engine))
        return statistics.median(times[1:])

    def copy_bytes_per_second(self, side: int) -> float:
        source, target = (self.random("float32", (side * side,)) for _ in range(2))
        return float(2 * source.nbytes / self.time(lambda: target.copy_(source), 10))

    def call_torch(self, workload: Workload, inputs: Tensors) -> Call:
        self.torch.compiler.reset()
        function = self.torch.compile(function_of(workload, self.torch), dynamic=False)
        return lambda: function(*inputs.values())

    def call_jax(self, workload: Workload, inputs: Tensors) -> Call:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        jax: Any = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", True)
        function = function_of(workload, jax.numpy)
        if "extract" not in workload.statements:  # a length that the data decides cannot be traced
            function = jax.jit(function)
        arrays = [jax.numpy.from_dlpack(x) for x in inputs.values()]
        return lambda: function(*arrays)

    def call_cupy(self, workload: Workload, inputs: Tensors) -> Call:
        cupy: Any = importlib.import_module("cupy")
        arrays = [cupy.from_dlpack(x) for x in inputs.values()]
        try:
            (function := cupy.fuse(function_of(workload, cupy)))(*arrays)
        except Exception:
            function = function_of(workload, cupy)
        return lambda: function(*arrays)

    def peer_calls(self, workload: Workload, inputs: Tensors) -> dict[str, Call]:
        calls = {}
        for peer in self.peers:
            try:
                (call := getattr(self, f"call_{peer}")(workload, inputs))()
                calls[peer] = call
            except Exception as error:  # each peer refuses some type or function in its own way
                print(f"{peer} cannot run {workload.name}: {error!r:.200}", file=sys.stderr)
        return calls

    def is_close(self, got: Any, want: Any) -> bool:
        tolerance = 2e-2 if want.element_size() == 2 else 1e-4
        return bool(got.shape == want.shape and got.allclose(want, tolerance, tolerance))

    def prepare(self, workload: Workload, side: int) -> Row:
        inputs = {name: self.random(*spec) for name, spec in workload.types(side).items()}
        eager, text = function_of(workload, self.torch), workload.statements
        wanted = dict(zip(workload.outputs, eager(*inputs.values()), strict=True))
        models = dict.fromkeys(wanted, inputs["x"]) if "extract" in text else wanted
        out = {name: self.torch.zeros_like(x) for name, x in models.items()}
        calls: dict[str, Call] = {
            "graphrun": lambda: graphrun.evaluate(text, **inputs),
            "with out": lambda: graphrun.evaluate(text, **inputs, out=out),
        }
        results = calls["with out"]() if len(out) > 1 else dict.fromkeys(out, calls["with out"]())
        calls |= self.peer_calls(workload, inputs) | {"eager": lambda: eager(*inputs.values())}
        moved = sum(x.nbytes for x in [*inputs.values(), *wanted.values()])
        return Row(workload, calls, moved, all(self.is_close(results[n], wanted[n]) for n in out))

    def engines(self) -> list[str]:
        return ["graphrun", "with out", *self.peers, "eager"]

    def heading(self, title: str) -> str:
        return f"\n{title:<16}{'of copy':>8}" + "".join(f"{name:>10}" for name in self.engines())

    def line(self, row: Row, count: int, copy: float | None) -> tuple[str, bool]:
        """`copy` is None for small data. Also says whether the targets are met."""
        times = {engine: self.time(call, count, engine) for engine, call in row.calls.items()}
        ours, lead = times["graphrun"], row.workload.lead if copy else 2
        share = row.bytes_moved / ours / copy if copy else 1
        misses = {
            "WRONG": not row.right,
            "below the copy": share < SHARE_OF_COPY and row.workload.bound_by_memory,
            f"not {lead}x the peers": any(times[p] < lead * ours for p in self.peers if p in times),
        }
        cells = [f"{1e6 * times[e]:10.1f}" if e in times else f"{'-':>10}" for e in self.engines()]
        verdict = ", ".join(miss for miss, missed in misses.items() if missed)
        start = f"{row.workload.name:<16}" + (f"{share:8.0%}" if copy else 8 * " ")
        return f"{start}{''.join(cells)}  {verdict}".rstrip(), not verdict


def time_large(bench: Bench, workloads: list[Workload], side: int) -> bool:
    copy = bench.copy_bytes_per_second(side)
    card = bench.torch.cuda.get_device_name() if bench.device == "cuda" else "The CPU"
    print(f"{card} copies at {copy / 1e9:.0f} GB/s, read plus written. Times are microseconds.")
    print(bench.heading(f"n = {side}"))
    all_met = True
    for workload in workloads:
        text, met = bench.line(bench.prepare(workload, side), 10, copy)
        print(text, flush=True)
        all_met &= met
    return all_met


def time_small(bench: Bench, workloads: list[Workload]) -> bool:
    rows = (bench.prepare(workload, SMALL_SIDE) for workload in workloads)
    pairs = [[bench.line(row, count, None) for count in (100, 1)] for row in rows]
    for column, title in enumerate(["queued", "waited"]):
        lines = [pair[column][0] for pair in pairs]
        print(bench.heading(f"n = {SMALL_SIDE}, {title}"), *lines, sep="\n")
    return all(met for pair in pairs for _, met in pair)


def main() -> int:
    names = [workload.name for workload in WORKLOADS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="WORKLOAD")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--side", type=int, default=8192, help="the n of the large shapes")
    parser.add_argument("--seconds", type=float, default=0.05, help="to time each case for")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    arguments = parser.parse_args()
    if not importlib.util.find_spec("torch"):
        parser.error("PyTorch is needed to hold the data")
    peers = [peer for peer in arguments.peers if importlib.util.find_spec(peer)]
    bench = Bench(arguments.device, arguments.seconds, peers)
    if arguments.device == "cuda" and not bench.torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")
    chosen = [workload for workload in WORKLOADS if workload.name in arguments.only]
    large_met = time_large(bench, chosen, arguments.side)
    small_met = time_small(bench, [workload for workload in chosen if workload in CORE])
    return 0 if large_met and small_met else 1


if __name__ == "__main__":
    sys.exit(main())
