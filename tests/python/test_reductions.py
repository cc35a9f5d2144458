"""Reductions over every set of axes."""

from itertools import combinations

import numpy as np

from compare import assert_same, check
from support import (
    COMPLEXES,
    DTYPES,
    FLOATS,
    LENGTHS,
    complex_from,
    each,
    evaluate,
    fails,
    part_of,
    random_values,
    scattered,
    seeded,
)

REDUCTIONS = ["sum", "prod", "mean", "min", "max", "any", "all"]


def axis_sets(rank):
    return [None, *(axes for n in range(rank + 1) for axes in combinations(range(rank), n))]


def addends(rng, dtype, shape):
    """Values whose sums are exact in float64, in any order, but not in float32."""
    if dtype in COMPLEXES:
        return complex_from(*(addends(rng, part_of(dtype), shape) for _ in "ri"))
    if dtype in FLOATS:
        return (rng.integers(-(2**23), 2**23, shape) / 2**23).astype(dtype)
    values = random_values(rng, dtype, shape)
    return values >> 28 if dtype.itemsize == 8 else values


def factors(rng, dtype, shape):
    """Mostly ones, so that a product is exact and in range, and `all` can go either way."""
    rare = rng.random(shape) < 6 / np.prod(shape)
    return np.where(rare, rng.choice([0, 2, 3, -1, -1], shape), 1).astype(dtype)


def calls_over(axes, keepdims=False):
    operand = {"prod": "f", "all": "f", "any": "not_equal(f, 1)"}
    return [f"{r}({operand.get(r, 'x')}, axis={axes}, keepdims={keepdims})" for r in REDUCTIONS]


def operands_for(dtype, shape):
    rng = seeded(dtype, shape)
    return {"x": addends(rng, dtype, shape), "f": factors(rng, dtype, shape)}


@each("dtype", DTYPES)
def test_every_set_of_axes(dtype):
    calls = [call for axes in axis_sets(3) for call in calls_over(axes)]
    check(calls + calls_over(-1, True) + calls_over(None, True), operands_for(dtype, (5, 7, 67)))


@each("shape", [(1, 1), (3, 70001), (70001, 3), (513, 1025), (9, 2, 300, 8)])
@each("dtype", map(np.dtype, ["int16", "float32"]))
def test_large_and_scattered(shape, dtype):
    calls = [call for axes in axis_sets(len(shape)) for call in calls_over(axes)]
    rng = seeded(shape)
    check(calls, operands_for(dtype, shape), layout=lambda array: scattered(rng, array))


@each("n", LENGTHS)
def test_the_last_element_counts(n):
    x = np.zeros(n, np.float32)
    x[-1] = 3
    calls = ["sum(x)", "max(x)", "min(negative(x))", "any(x)", "all(equal(x, 0))", "mean(x)"]
    check([*calls, "prod(add(x, 1))"], {"x": x})


@each("dtype", FLOATS)
@each("special", [np.nan, np.inf, -np.inf])
def test_nan_and_infinity_count_wherever_they_stand(dtype, special):
    x = np.where(np.eye(130, 129), special, 1).astype(dtype)
    check([f"{r}(x, axis={axis})" for r in REDUCTIONS for axis in (0, 1, None)], {"x": x})


def test_floats_accumulate_in_float64_and_round_once():
    x = np.float32([2**24, *1001 * [1], -(2**24)])
    assert_same(evaluate("sum(x)", x=x), 1001, np.float32)
    assert_same(evaluate("mean(x)", x=np.full(70001, 60000, np.float16)), 60000, np.float16)
    assert_same(evaluate("prod(x)", x=np.float32([2**100, 2**100, 2**-120])), 2**80, np.float32)


def test_empty_axes():
    x = np.zeros((0, 3), np.float32)
    calls = [
        f"{r}(x, axis={axis})" for r in ("sum", "prod", "mean", "any", "all") for axis in (0, 1)
    ]
    check([*calls, "max(x, axis=1)"], {"x": x})
    for reduction in ("min", "max"):
        with fails("graph"):
            evaluate(f"{reduction}(x, axis=0)", x=x)


def test_reductions_among_other_work():
    rng = seeded()
    operands = {"x": rng.integers(-99, 99, (300, 257)), "w": rng.integers(0, 9, 257)}
    calls = ["sum(multiply(x, w), axis=1)", "subtract(x, min(x, axis=0))", "max(sum(x, axis=0))"]
    calls += ["divide(x, max(abs(x), axis=1, keepdims=True))", "sum(greater(x, mean(x)))"]
    calls += ["sum(transpose(x)[::2], axis=0)", "sum(reshape(x, (100, 3, 257)), axis=1)[::-1]"]
    calls += ["sum(broadcast_to(w, (5, 257)), axis=0)", "sum(multiply(w[:, None], w))"]
    check([*calls, "sum(x[0, 0])"], operands)


@each("axis", ["2", "-3", "(0, 0)", "0.5"])
def test_bad_axes_are_refused(axis):
    with fails("graph", "ax[ie]s"):
        evaluate(f"sum(x, axis={axis})", x=np.ones((2, 2)))


@each("shape", [(3_000_017,), (700, 4200), (4200, 300), (40, 300, 200)])
def test_any_and_all_may_stop_early_but_keep_nothing_from_the_last_run(shape):
    rng = np.random.default_rng(5)
    x = np.zeros(shape, np.float32)
    for place in [0, None, x.size - 1, None, *rng.integers(0, x.size, 3), None]:
        if place is not None:
            x.flat[place] = np.nan
        found, mask = place is not None, np.isnan(x)
        assert evaluate("any(isnan(x))", x=x) == evaluate("max(x)", x=mask) == found
        assert evaluate("all(x == 0)", x=x) == evaluate("min(x)", x=~mask) == (not found)
        both = evaluate("a = any(x); rows = any(x, axis=-1); count = sum(x)", x=mask)
        assert both["a"] == both["count"] == found
        assert np.array_equal(both["rows"], mask.any(axis=-1))
        x[:] = 0
