#!/usr/bin/env python3
"""Times every operation on every type beside NumPy, and lists the worst first.

Both sides write into an existing array where NumPy can, and both allocate where it cannot.
A case that graphrun does not win at once is timed again after the warm-up in which it compiles the
loop, as it does by default for any call that is repeated; `--compile off` shows the interpreter.
The exit status is 1 if any result is wrong or any case is slower than NumPy.
"""

import argparse
import fnmatch
import functools
import math
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import ml_dtypes  # noqa: F401 (gives NumPy the name "bfloat16")
import numpy as np
from numpy.typing import NDArray

import graphrun

Array = NDArray[Any]
Operands = dict[str, Array]
Call = Callable[[], Any]

SIZES = {"256Ki": 1 << 18, "16Mi": 1 << 24}
KINDS = {
    "bool": "bool",
    **{f"{sign}int{bits}": "integer" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **dict.fromkeys(["float16", "bfloat16", "float32", "float64"], "float"),
    **dict.fromkeys(["complex64", "complex128"], "complex"),
}
TOLERANCES = {"bfloat16": 2e-2, "float16": 4e-3, "float32": 1e-5, "complex64": 1e-5}
CLEAR_LEAD = 1.5  # a case that wins by less is timed again, to see past noise
WARM_UP_SECONDS = 0.5
NOT_IN_NUMPY = {"erf"}


@dataclass(frozen=True)
class Case:
    """Both sides are written in terms of the operands that make_operands() names."""

    op: str
    ours: str
    numpys: str
    truth: str | None = None  # where NumPy's own result is too rough to check against
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Row:
    case: Case
    dtype: str
    size: str
    our_seconds: float
    numpy_seconds: float
    right: bool

    @property
    def speedup(self) -> float:
        return self.numpy_seconds / self.our_seconds

    def __str__(self) -> str:
        times = f"{1e3 * self.our_seconds:11.3f} {1e3 * self.numpy_seconds:9.3f}"
        verdict = f"{self.speedup:7.2f}x" if self.right else "   WRONG"
        return f"{verdict} {times} {self.size:>6} {self.dtype:<10} {self.case.ours}"


# ---- Cases

# Ops that NumPy spells the same way, but that are no plain call on x and y.
CALLS = {
    "arccosh": ["above_one, out=out"],
    "where": ["mask, x, y"],
    "clip": ["x, y, above_one, out=out"],
    "isin": ["x, [1, 3, 7]"],
    "angle": ["x"],
    "round": ["x, out=out"],
    "repeat": ["half, 2", "grid[::2], 2, axis=0"],
    "concatenate": ["[half, half], out=out", "[grid[:, 9:], grid[:, :9]], axis=1, out=out"],
    "stack": ["[half, half], out=out", "[half, half], axis=1, out=out"],
    "take": ["x[:256], bytes", "x, shuffled", "grid, rows, axis=0", "grid, rows, axis=1"],
    "packbits": ["x", "grid, axis=0"],
    "extract": ["mask, x"],
}

# These cost NumPy nothing until they are copied.
VIEWS = {
    "subscript": ["x[1:]", "x[::-1]", "x[::2]", "grid[::2]", "grid[1:-1, 1:-1]", "tall[:, 0]"],
    "reshape": ["reshape(x, (-1, 8))", "reshape(transpose(grid), -1)"],
    "transpose": ["transpose(grid)", "transpose(tall)", "transpose(wide)"],
    "broadcast_to": ["broadcast_to(x[:1024], (SIZE // 1024, 1024))"],
    "real": ["real(x)"],
    "imag": ["imag(x)"],
}

COMPOSED = {
    "get_bits": ("get_bits(x, 1, 2)", "bitwise_and(right_shift(x, 1, out=out), 3, out=out)"),
    "set_bits": ("set_bits(x, y, 0, 2)", "bitwise_or(x >> 2 << 2, y & 3, out=out)"),
    "bitcast": ("bitcast(x, y.dtype)", "copy(x.view(y.dtype), out=out)"),
    "complex": ("complex(x, y)", "complex(x, y, out=out)"),
}

# Neither `any` nor `all` may stop early, and a product must stay in range.
REDUCED = {"any": "zeros", "all": "ones", "prod": "ones"}
AXES_BY_SHAPE = {"SIDE, SIDE": ["None", "0", "1"], "-1, 4": ["0", "1"], "4, -1": ["0"]}


def reduction_cases(op: str, dtype: str) -> Iterator[Case]:
    accumulates = op in ("sum", "mean") and KINDS[dtype] in ("float", "complex")
    for shape, axes in AXES_BY_SHAPE.items():
        for axis in axes:
            arguments = f"reshape({REDUCED.get(op, 'x')}, ({shape})), axis={axis}"
            truth = f"{op}({arguments}, dtype=result_type(x, float64))" if accumulates else None
            yield Case(op, f"{op}({arguments})", f"{op}({arguments}, out=out)", truth)


def cast_cases(dtype: str) -> Iterator[Case]:
    for target, kind in KINDS.items():
        if target != dtype and (kind == "complex" or KINDS[dtype] != "complex"):
            yield Case("astype", f"{target}(x)", f"copy(x, '{target}', out=out)")


def cases_of(op: str, arity: int, dtype: str) -> Iterator[Case]:
    if op in CALLS:
        for call in CALLS[op]:
            yield Case(op, f"{op}({call.removesuffix(', out=out')})", f"{op}({call})")
    elif op in VIEWS:
        yield from (Case(op, view, f"copy({view}, out=out)") for view in VIEWS[op])
    elif op in COMPOSED:
        yield Case(op, *COMPOSED[op])
    elif op in ("sum", "prod", "mean", "min", "max", "any", "all"):
        yield from reduction_cases(op, dtype)
    elif op == "astype":
        yield from cast_cases(dtype)
    elif op == "is_valid":
        yield Case(op, "is_valid(x)", "not_equal(x, 1, out=out)", options={"nodata": {"x": 1}})
    elif op == "arange":
        yield from [Case(op, "arange(SIZE)", "arange(SIZE)")] if dtype == "int64" else []
    elif op == "unpackbits":
        call = "unpackbits(x[:SIZE // 8])"
        yield from [Case(op, call, call)] if dtype == "uint8" else []
    elif op == "positive" and dtype == "bool":  # NumPy has it only from 2.6 on
        yield Case(op, "positive(x)", "copy(x, out=out)")
    elif op not in NOT_IN_NUMPY:
        arguments = ", ".join("xy"[:arity])
        would_fault = dtype == "bool" or (op == "negative" and dtype.startswith("uint"))
        options = {"overflow": "wrap"} if would_fault else {}
        yield Case(op, f"{op}({arguments})", f"{op}({arguments}, out=out)", options=options)


def cases_for(dtype: str) -> Iterator[Case]:
    yield from cases_of("subscript", 1, dtype)
    for op in graphrun.ops():
        if KINDS[dtype] in op["types"] or op["name"] == "unpackbits":
            arity = sum("=" not in parameter for parameter in op["parameters"].split(","))
            yield from cases_of(op["name"], arity, dtype)


# ---- Operands


def random_values(rng: np.random.Generator, dtype: str, size: int, low: int, high: int) -> Array:
    """Integers from `low` to `high`, or floats that every function is defined on."""
    if dtype == "bool":
        return rng.integers(0, 2, size, np.bool_)
    if KINDS[dtype] == "integer":
        return rng.integers(low, high + 1, size, np.uint8).astype(dtype)
    floats = 0.1 + 0.8 * rng.random(size * (2 if KINDS[dtype] == "complex" else 1))
    return (floats.view(complex) if KINDS[dtype] == "complex" else floats).astype(dtype)


@functools.lru_cache(1)
def selectors(size: int) -> Operands:
    rng = np.random.default_rng(0)
    return {
        "mask": rng.integers(0, 2, size, np.bool_),
        "bytes": rng.integers(0, 256, size, np.uint8),
        "shuffled": rng.integers(0, size, size),
        "rows": rng.permutation(math.isqrt(size)),
    }


def make_operands(dtype: str, size: int) -> Operands:
    """No result of these overflows even int8, so the default checks run, and pass."""
    rng = np.random.default_rng(1)
    x = random_values(rng, dtype, size, 2, 11)
    ones = np.ones(size, dtype)
    return selectors(size) | {
        "x": x,
        "y": random_values(rng, dtype, size, 1, 2),
        "above_one": x + ones,
        "ones": ones,
        "zeros": np.full(size, 0, dtype),
        "half": x[: size // 2],
        "grid": x.reshape(math.isqrt(size), -1),
        "tall": x.reshape(-1, 4),
        "wide": x.reshape(4, -1),
    }


# ---- Measuring


def copy(x: Array, dtype: str | None = None, out: Array | None = None) -> Array:
    if out is None:
        return x.astype(dtype or x.dtype, order="C")
    np.copyto(out, x, "unsafe")
    return out


def complex_of(real: Array, imag: Array, out: Array | None = None) -> Array:
    if out is None:
        out = np.empty(real.shape, np.result_type(real, np.complex64))
    out.real, out.imag = real, imag
    return out


NUMPY: dict[str, Any] = {
    **vars(np),
    "copy": copy,
    "complex": complex_of,
    "evaluate": graphrun.evaluate,
}


def seconds_of(call: Call, budget: float) -> float:
    """The best of as many calls as fit the budget, and of one at least."""
    best, deadline = math.inf, time.perf_counter() + budget
    while True:
        start = time.perf_counter()
        call()
        end = time.perf_counter()
        best = min(best, end - start)
        if end > deadline:
            return best


def agrees(got: Array, want: Array) -> bool:
    """Exact results are compared whole, and rounded ones on a sample that includes the end."""
    if got.shape != want.shape:
        return False
    got, want = got.reshape(-1), want.reshape(-1)
    if KINDS[got.dtype.name] in ("bool", "integer"):
        return np.array_equal(got, want)
    tolerance = max(TOLERANCES.get(side.dtype.name, 1e-10) for side in (got, want))
    step = -(got.size >> 15 | 1)
    sample, truth = (x[::step].astype(got.dtype).astype(complex) for x in (got, want))
    return np.allclose(sample, truth, tolerance, tolerance / 10, equal_nan=True)


def race(ours: Call, numpys: Call) -> list[float]:
    """The best time of each. They take turns, since the machine's speed drifts."""
    times = [seconds_of(call, 0.002) for call in (ours, numpys)]
    for turn in range(1, 13):
        if times[1] > (CLEAR_LEAD if turn <= 3 else 1.05) * times[0]:
            break
        if turn % 4 == 0:
            seconds_of(ours, WARM_UP_SECONDS)
        times = [min(times[0], seconds_of(ours, 0.01)), min(times[1], seconds_of(numpys, 0.01))]
    return times


def measure(case: Case, dtype: str, size: str, operands: Operands, options: dict[str, Any]) -> Row:
    names: dict[str, Any] = operands | {"SIZE": SIZES[size], "SIDE": math.isqrt(SIZES[size])}
    given = {name: value for name, value in (options | case.options).items() if value is not None}
    used = [*sorted(names.keys() & set(re.findall(r"\w+", case.ours))), *given, "out"]
    our_text = f"evaluate({case.ours!r}, {', '.join(f'{name}={name}' for name in used)})"

    def call(text: str, out: Array | None = None) -> Call:
        function: Call = eval(f"lambda: {text}", NUMPY | names | given | {"out": out})
        return function

    got, want = call(our_text)(), np.asarray(call(case.numpys)())
    right = agrees(got, np.asarray(call(case.truth)()) if case.truth else want)
    ours = call(our_text, got if "out=out" in case.numpys else None)
    our_seconds, numpy_seconds = race(ours, call(case.numpys, want))
    return Row(case, dtype, size, our_seconds, numpy_seconds, right)


def matches(name: str, patterns: str) -> bool:
    return any(fnmatch.fnmatch(name, pattern) for pattern in patterns.split(","))


def sweep(arguments: argparse.Namespace) -> Iterator[Row]:
    options = {name: getattr(arguments, name) for name in ("threads", "backend", "compile")}
    for size in (size for size in SIZES if matches(size, arguments.size)):
        for dtype in (dtype for dtype in KINDS if matches(dtype, arguments.type)):
            print(f"{size} {dtype}", file=sys.stderr)
            operands = make_operands(dtype, SIZES[size])
            for case in cases_for(dtype):
                if matches(case.op, arguments.op):
                    yield measure(case, dtype, size, operands, options)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--op", default="*", help="patterns, such as 'add,log*,subscript,astype'")
    parser.add_argument("--type", default="*", help="patterns, such as 'float*,uint8'")
    parser.add_argument("--size", default="*", choices=SIZES)
    parser.add_argument("--worst", type=int, metavar="N", help="list only the N worst cases")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--backend")
    parser.add_argument("--compile", choices=["auto", "wait", "off"])
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    with np.errstate(all="ignore"):
        rows = sorted(sweep(arguments), key=lambda row: (row.right, row.speedup))
    if not rows:
        sys.exit("no case matches")
    print(" speedup graphrun ms  NumPy ms   size type       expression")
    print(*rows[: arguments.worst], sep="\n")
    wrong, slower = sum(not row.right for row in rows), sum(row.speedup < 1 for row in rows)
    mean = math.exp(sum(math.log(row.speedup) for row in rows) / len(rows))
    print(f"\n{len(rows)} cases: {wrong} wrong, {slower} slower; geometric mean {mean:.2f}x")
    return 1 if wrong or slower else 0


if __name__ == "__main__":
    sys.exit(main())
