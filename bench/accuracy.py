#!/usr/bin/env python3
"""Measures the largest error of each transcendental function on a backend, in ULP.

The arguments are seeded: a third of every exponent, a third from 1e-3 to 1e3, and a third between
-2 and 2. The true values are NumPy's in long double, and mpmath's for erf, on fewer arguments.
"""

import argparse
from typing import Any

import mpmath
import numpy as np

import graphrun

FUNCTIONS = """power arctan2 exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan arcsin arccos
    arctan sinh cosh tanh arcsinh arccosh arctanh erf""".split()
BINARY = {"power", "arctan2"}
ERF_STEP = 100


def arguments(rng: np.random.Generator, dtype: str, count: int) -> Any:
    third = count // 3
    any_bits = np.frombuffer(rng.bytes(third * np.dtype(dtype).itemsize), dtype)
    usual = rng.normal(size=third) * 2.0 ** rng.integers(-9, 9, third)
    return rng.permutation(
        np.concatenate([any_bits, usual, rng.uniform(-2, 2, third)], dtype=dtype)
    )


def precise_erf(x: Any) -> Any:
    with mpmath.workprec(80):
        return np.array([np.longdouble(mpmath.nstr(mpmath.erf(float(v)), 24)) for v in x])


def largest_error(name: str, x: Any, y: Any, backend: str) -> float:
    operands = {"x": x, "y": y} if name in BINARY else {"x": x[:: ERF_STEP if name == "erf" else 1]}
    got = graphrun.evaluate(f"{name}({', '.join(operands)})", **operands, backend=backend)
    true_function = precise_erf if name == "erf" else getattr(np, name)
    want = true_function(*(operand.astype(np.longdouble) for operand in operands.values()))
    info = np.finfo(x.dtype)
    exponent = np.frexp(np.maximum(abs(want), info.tiny))[1] - 1
    errors = abs(got - want) / np.ldexp(np.longdouble(1), exponent - info.nmant)
    return float(errors[abs(want) < info.max].max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--count", type=int, default=3_000_000)
    options = parser.parse_args()
    rng, dtypes = np.random.default_rng(0), ["float32", "float64"]
    print(f"{options.backend:<8}", *(f"{dtype:>8}" for dtype in dtypes))
    with np.errstate(all="ignore"):
        pairs = [[arguments(rng, dtype, options.count) for _ in "xy"] for dtype in dtypes]
        for name in FUNCTIONS:
            errors = [largest_error(name, x, y, options.backend) for x, y in pairs]
            print(f"{name:<8}", *(f"{error:8.2f}" for error in errors), flush=True)


if __name__ == "__main__":
    main()
