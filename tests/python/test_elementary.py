"""The CPU's own maths functions: their accuracy where it is hardest, and on both tiers."""

from functools import partial

import numpy as np
import pytest

import graphrun

COUNT = 20_000
UNARY = "exp exp2 expm1 log log1p log2 log10 sin cos arcsin arccos arctan tanh".split()
SPECIAL = [0, -0.0, 1, -1, 2, -3, 0.5, -2.5, np.inf, -np.inf, np.nan, 1e-40, -1e30, 1 - 2**24]
both_types = pytest.mark.parametrize("dtype", [np.float32, np.float64])
evaluate = partial(graphrun.evaluate, backend="cpu")


def arguments(dtype, seed):
    """Any bits, the ranges where results are finite, and the floats nearest a quarter turn."""
    rng = np.random.default_rng(seed)
    turns = rng.integers(0, 2 ** (np.finfo(dtype).nmant - 3), COUNT) * np.arccos(np.longdouble(0))
    parts = [rng.uniform(-limit, limit, COUNT) for limit in (1, 4, 110, 760)]
    any_bits = np.frombuffer(rng.bytes(COUNT * dtype().itemsize), dtype)
    return np.concatenate([any_bits, *(np.array(x, dtype) for x in [turns, SPECIAL, *parts])])


@np.errstate(all="ignore")
def check_against_long_double(name, **operands):
    """The results share one stage with the operands' sum, so that there is a loop to compile."""
    text = f"result = {name}({', '.join(operands)}); other = {' + '.join(operands)} + 1"
    got, compiled = (evaluate(text, **operands, compile=c)["result"] for c in ("off", "wait"))
    want = getattr(np, name)(*(x.astype(np.longdouble) for x in operands.values()))
    rounded = want.astype(got.dtype)
    ordinary, numbers = np.isfinite(rounded), ~np.isnan(rounded)
    np.testing.assert_array_equal(got[~ordinary], rounded[~ordinary])
    assert np.array_equal(np.signbit(got[numbers]), np.signbit(rounded[numbers]))
    assert (abs(got - want) / np.spacing(abs(rounded)))[ordinary].max() < 4
    np.testing.assert_array_equal(compiled, got)


@both_types
@pytest.mark.parametrize("name", UNARY)
def test_functions_of_one_argument(name, dtype):
    check_against_long_double(name, x=arguments(dtype, 1))


@both_types
@pytest.mark.parametrize("name", ["arctan2", "power"])
def test_functions_of_two_arguments(name, dtype):
    rng = np.random.default_rng(2)
    near_one = rng.uniform(0.6, 1.6, COUNT)
    to_the_limit = rng.uniform(-1, 1, COUNT) * np.log(np.finfo(dtype).max) / np.log(near_one)
    x = [near_one, rng.uniform(-4, 4, COUNT), np.repeat(SPECIAL, len(SPECIAL))]
    y = [to_the_limit, rng.integers(-60, 60, COUNT), np.tile(SPECIAL, len(SPECIAL))]
    check_against_long_double(
        name,
        x=np.concatenate([arguments(dtype, 3), *x], dtype=dtype),
        y=np.concatenate([arguments(dtype, 4), *y], dtype=dtype),
    )


@both_types
def test_whole_results_are_exact(dtype):
    limit = 2 ** (np.finfo(dtype).nmant + 1)
    triples = [(b, e, b**e) for b in range(1, 300) for e in range(53) if b**e <= limit]
    base, exponent, power = np.array(triples, dtype).T
    assert np.array_equal(evaluate("b ** e", b=base, e=exponent), power)
    for name, of in [("log2", 2), ("log10", 10)]:
        assert np.array_equal(evaluate(f"{name}(x)", x=power[base == of]), exponent[base == of])
    assert np.array_equal(evaluate("exp2(x)", x=exponent[base == 2]), power[base == 2])


@pytest.mark.parametrize("in_place", [False, True])
def test_a_huge_angle_changes_none_of_its_neighbours(in_place):
    x = np.linspace(-9, 9, 10_000_000, dtype=np.float32)
    want = evaluate("sin(x * 2) * 3", x=x, compile="off")
    huge = slice(5, None, 100_003)
    x[huge] = 1e9
    want[huge] = evaluate("sin(x) * 3", x=np.float32([2e9]), compile="off")
    got = evaluate("sin(x * 2) * 3", x=x, out=x if in_place else None, compile="wait")
    assert np.array_equal(got, want)
