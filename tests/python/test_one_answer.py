"""Results do not depend on threads, memory order, fusion or the instruction set."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from compare import assert_same, check
from reference import Approximate, value_of, widened
from support import (
    COMPLEXES,
    DTYPES,
    FLOATS,
    each,
    evaluate,
    evaluate_all,
    random_values,
    run_python,
    seeded,
)
from test_ops import calls_for, operands_for

EXPRESSIONS = ["x * y + x / y", "exp(x / 64) * log(y)", "sqrt(x) ** 1.5", "abs(x) > abs(y)"]
EXPRESSIONS += [f"{r}(x * y, axis={a})" for r in ("sum", "mean") for a in (None, 0, 1, 2, (0, 2))]
EXPRESSIONS += ["prod(1 + x / 4096)", "x - mean(x, axis=1, keepdims=True)"]

CPU_FLAGS = {
    "baseline": set(),
    "avx2": {"avx2", "fma", "f16c"},
    "avx512": {"avx512f", "avx512bw", "avx512dq", "avx512vl"},
}


@each("dtype", map(np.dtype, ["float32", "float64", "complex128"]))
@each("shape", [(7, 300, 257), (70001, 2, 3)])
def test_threads_and_order(dtype, shape):
    x, y = random_values(seeded(dtype), dtype, (2, *shape))
    want = evaluate_all(EXPRESSIONS, x=x, y=y, threads=1)
    for threads, x_order, y_order in [(2, "C", "C"), (7, "C", "C"), (1, "F", "F"), (7, "F", "C")]:
        operands = {"x": np.asarray(x, order=x_order), "y": np.asarray(y, order=y_order)}
        for got, same in zip(
            evaluate_all(EXPRESSIONS, **operands, threads=threads), want, strict=True
        ):
            assert_same(got, same)


@each("dtype", FLOATS + COMPLEXES)
def test_fusion(dtype):
    x = stepwise = random_values(seeded(dtype), dtype, (301, 257))
    fused = "x"
    for step in ["({}) / 100", "exp({})", "({}) * 3 - 1", "sqrt({})", "sum({}, axis=0)"]:
        fused, stepwise = step.format(fused), evaluate(step.format("x"), x=stepwise)
        assert_same(evaluate(fused, x=x), stepwise)


def without_payloads(x):
    if x.dtype in COMPLEXES:
        return without_payloads(np.stack([x.real, x.imag]))
    return np.where(np.isnan(widened(x)), np.nan, widened(x)) if x.dtype in FLOATS else x


def digest_of_exact_ops():
    """Checks every op, since each instruction set has its own maths routines."""
    digest = hashlib.sha256()
    for dtype in DTYPES:
        operands = operands_for(dtype)
        few = {name: x[:16] for name, x in operands.items()}
        for call, result in check(calls_for(dtype), operands).items():
            if not isinstance(value_of(call, few), Approximate):
                digest.update(without_payloads(result).tobytes())
    x = random_values(seeded(), np.dtype("float64"), (301, 257))
    for total in evaluate_all(["sum(x)", "sum(x, axis=0)", "mean(x, axis=1)"], x=x):
        digest.update(total.tobytes())
    return digest.hexdigest()


default_digest = cache(digest_of_exact_ops)


@each("isa", CPU_FLAGS)
def test_instruction_sets(isa):
    if CPU_FLAGS[isa] - set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip(f"this CPU lacks {isa}")
    script = "import test_one_answer; print(test_one_answer.digest_of_exact_ops())"
    assert run_python(script, GRAPHRUN_ISA=isa) == default_digest()
