#!/usr/bin/env python3
"""Times workloads on data that lives on a CUDA device, beside torch.compile, JAX and cupy.fuse.

Each time is the median of warm calls, each of which waits for its result. graphrun writes into
existing tensors; the peers take theirs from their caching allocators. PyTorch holds the data and
gives the answers that graphrun's are checked against; a peer that is not installed is left out.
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

Tensors = dict[str, Any]
Call = Callable[[], object]

SMALL = 1024  # elements, where only the cost of a call counts
SHARE_OF_COPY = 0.9
FUNCTIONS = "abs angle arcsin conj cos sin sqrt where".split()


@dataclass(frozen=True)
class Workload:
    """The statements are both graphrun's and Python's. A name with an underscore is no output."""

    name: str
    inputs: dict[str, str]
    statements: str
    lead: float = 1  # the target, over the fastest peer
    bound_by_memory: bool = True

    @property
    def outputs(self) -> list[str]:
        names = [statement.split("=")[0].strip() for statement in self.statements.split(";")]
        return [name for name in names if not name.startswith("_")]


WORKLOADS = [
    Workload("add", dict.fromkeys("ab", "float32"), "c = a + b"),
    Workload("or", dict.fromkeys("ab", "uint8"), "c = a | b"),
    Workload(
        "momentum",
        dict.fromkeys("wgmv", "float32"),
        "m2 = 0.9 * m + 0.1 * g; v2 = 0.99 * v + 0.01 * g * g; w2 = w - m2 / (sqrt(v2) + 1e-6)",
    ),
    Workload(
        "vegetation",
        dict.fromkeys(["red", "nir", "qa"], "int16"),
        "_r = float32(red) * 1e-4; _n = float32(nir) * 1e-4;"
        "index = where(((qa >> 3) & 3) == 0, (_n - _r) / (_n + _r), -1.0)",
    ),
    Workload("conjugate", dict.fromkeys("ab", "complex64"), "c = a * conj(b)", lead=2),
    Workload(
        "polar",
        dict.fromkeys("ab", "complex64"),
        "_c = a * conj(b); phase = angle(_c); size = abs(_c)",
        lead=2,
    ),
    Workload(
        "arc",
        dict.fromkeys("abcd", "float64"),
        "_s = sin((a - c) / 2); _t = sin((b - d) / 2);"
        "arc = 2 * arcsin(sqrt(_s * _s + cos(a) * cos(c) * _t * _t))",
        bound_by_memory=False,
    ),
]


def function_of(workload: Workload, module: Any, to_float32: Callable[[Any], Any]) -> Any:
    names = {name: getattr(module, name) for name in FUNCTIONS} | {"float32": to_float32}
    head = f"def function({', '.join(workload.inputs)}):"
    exec(f"{head} {workload.statements}; return {', '.join(workload.outputs)},", names)
    return names["function"]


class Bench:
    def __init__(self, device: str, seconds: float) -> None:
        self.torch: Any = importlib.import_module("torch")
        self.device, self.seconds = device, seconds

    def random(self, dtype_name: str, count: int) -> Any:
        dtype = getattr(self.torch, dtype_name)
        if dtype.is_floating_point or dtype.is_complex:
            return self.torch.rand(count, dtype=dtype, device=self.device)
        return self.torch.randint(1, 256, (count,), dtype=dtype, device=self.device)

    def time(self, call: Call) -> float:
        wait = getattr(self.torch, self.device).synchronize
        times: list[float] = []
        for _ in range(3):
            call()
        wait()
        while len(times) < 5 or sum(times) < self.seconds:
            start = time.perf_counter()
            call()
            wait()
            times.append(time.perf_counter() - start)
        return statistics.median(times)

    def copy_bytes_per_second(self, count: int) -> float:
        source, target = self.random("float32", count), self.random("float32", count)
        return 2 * 4 * count / self.time(lambda: target.copy_(source))

    def eager(self, workload: Workload) -> Any:
        return function_of(workload, self.torch, lambda x: x.float())

    def call_torch(self, workload: Workload, inputs: Tensors) -> Call:
        function = self.torch.compile(self.eager(workload), dynamic=False)
        return lambda: function(*inputs.values())

    def call_jax(self, workload: Workload, inputs: Tensors) -> Call:
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        jax: Any = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", True)
        function = jax.jit(function_of(workload, jax.numpy, lambda x: x.astype("float32")))
        arrays = [jax.numpy.from_dlpack(x) for x in inputs.values()]
        return lambda: function(*arrays)[0].block_until_ready()

    def call_cupy(self, workload: Workload, inputs: Tensors) -> Call:
        cupy: Any = importlib.import_module("cupy")
        function = cupy.fuse(function_of(workload, cupy, lambda x: x.astype("float32")))
        arrays = [cupy.from_dlpack(x) for x in inputs.values()]
        return lambda: function(*arrays)

    def time_peer(self, peer: str, workload: Workload, inputs: Tensors) -> float | None:
        try:
            return self.time(getattr(self, f"call_{peer}")(workload, inputs))
        except Exception as error:  # each peer refuses some type or function in its own way
            print(f"{peer} cannot run {workload.name}: {error!r:.200}", file=sys.stderr)
            return None

    def time_graphrun(self, workload: Workload, inputs: Tensors) -> tuple[float, int, bool]:
        """Gives the seconds, the bytes moved, and whether the results are right."""
        wanted = dict(zip(workload.outputs, self.eager(workload)(*inputs.values()), strict=True))
        out = {name: self.torch.zeros_like(x) for name, x in wanted.items()}
        seconds = self.time(lambda: graphrun.evaluate(workload.statements, **inputs, out=out))
        right = all(self.torch.allclose(out[n], x, rtol=1e-4, atol=1e-5) for n, x in wanted.items())
        return seconds, sum(x.nbytes for x in [*inputs.values(), *out.values()]), right


def report(bench: Bench, workload: Workload, count: int, peers: list[str], copy: float) -> bool:
    inputs = {name: bench.random(dtype, count) for name, dtype in workload.inputs.items()}
    ours, moved, right = bench.time_graphrun(workload, inputs)
    theirs = [bench.time_peer(peer, workload, inputs) for peer in peers]
    share, small = moved / ours / copy, count == SMALL
    lead = 2 if small else workload.lead
    misses = {
        "WRONG": not right,
        "below the copy": share < SHARE_OF_COPY and workload.bound_by_memory and not small,
        f"not {lead}x the peers": any(seconds and seconds < lead * ours for seconds in theirs),
    }
    times = "".join(f"{1e6 * t:11.1f}" if t else f"{'-':>11}" for t in [ours, *theirs])
    verdict = ", ".join(miss for miss, missed in misses.items() if missed)
    print(f"{workload.name:<11}{count:>10}{share:9.0%}{times}  {verdict}", flush=True)
    return not verdict


def main() -> int:
    names = [workload.name for workload in WORKLOADS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--peers", nargs="*", choices=(known := ["torch", "jax", "cupy"]))
    parser.add_argument("--elements", type=int, default=1 << 26)
    parser.add_argument("--seconds", type=float, default=0.5, help="to time each case for")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    arguments = parser.parse_args()
    if not importlib.util.find_spec("torch"):
        parser.error("PyTorch is needed to hold the data")
    bench = Bench(arguments.device, arguments.seconds)
    if arguments.device == "cuda" and not bench.torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")

    peers = known if arguments.peers is None else arguments.peers
    peers = [peer for peer in peers if importlib.util.find_spec(peer)]
    copy = bench.copy_bytes_per_second(arguments.elements)
    card = bench.torch.cuda.get_device_name() if arguments.device == "cuda" else "The CPU"
    print(f"{card} copies at {copy / 1e9:.0f} GB/s, read plus written. Times are microseconds.")
    print(f"{'':<11}{'elements':>10}{'of copy':>9}", *(f"{p:>10}" for p in ["graphrun", *peers]))
    met = [
        report(bench, workload, count, peers, copy)
        for count in (arguments.elements, SMALL)
        for workload in WORKLOADS
        if workload.name in arguments.only
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
