"""The CPU's own maths functions: their accuracy where it is hardest, and on both tiers."""

from functools import partial

import numpy as np
import pytest

import graphrun
from compare import assert_same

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


def on_both_tiers(name, **operands):
    """The results share one stage with other work, so that there is a loop to compile."""
    terms = [key if x.ndim else repr(float(x)) for key, x in operands.items()]
    arrays = {key: x for key, x in operands.items() if x.ndim}
    text = f"result = {name}({', '.join(terms)}); other = {' + '.join(arrays)} + 1"
    return [evaluate(text, **arrays, compile=tier)["result"] for tier in ("off", "wait")]


@np.errstate(all="ignore")
def check_against_long_double(name, **operands):
    got, compiled = on_both_tiers(name, **operands)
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
@pytest.mark.parametrize("exponent", [0.286, -1 / 3, 2.2, -5.99, 3e-4, 1.5])
def test_a_constant_exponent(exponent, dtype):
    check_against_long_double("power", x=arguments(dtype, 5), y=dtype(exponent))


@both_types
@pytest.mark.parametrize("base", [10, 0.9, -2])
def test_a_constant_base(base, dtype):
    check_against_long_double("power", x=dtype(base), y=arguments(dtype, 6))


def every_size(dtype):
    """In order, so that all the elements of a vector are near any limit that one of them is."""
    bits = np.dtype(f"u{dtype().itemsize}")
    step = np.iinfo(bits).max // 600_011
    return np.concatenate(
        [(np.arange(600_011, dtype=bits) * step).view(dtype), np.zeros(9999, dtype)]
    )


@both_types
@pytest.mark.parametrize(
    ("name", "other"),
    [(name, None) for name in "exp exp2 log log1p log2 log10 sin cos".split()]
    + [
        ("power", 5.99),
        ("power", -0.3),
        ("power", 7.5),
        ("hypot", "x"),
        ("fmod", 6.28),
        ("fmod", "x"),
        ("arctan2", "x"),
    ],
)
def test_haste_changes_no_bit(name, other, dtype):
    """Beside a NaN, an element always goes the careful way."""
    x = every_size(dtype)
    beside_nan = np.stack([x, np.full_like(x, np.nan)], axis=1).ravel()

    def results(x):
        second = {} if other is None else {"y": x * dtype(-0.7) if other == "x" else dtype(other)}
        return on_both_tiers(name, x=x, **second)

    with np.errstate(all="ignore"):
        want, hasty = results(beside_nan)[0][::2], results(x)
    numbers = ~np.isnan(want)
    for got in hasty:
        np.testing.assert_array_equal(got, want)
        assert np.array_equal(np.signbit(got[numbers]), np.signbit(want[numbers]))


@pytest.mark.parametrize("tier", ["off", "wait"])
def test_an_odd_value_is_right_in_place_and_is_no_fault(tier):
    x = np.tile(np.float32([1, 10, 1000]), 100_000)
    want = np.tile([0, 1, 3], 100_000)
    x[7::5003], want[7::5003] = 0, -9
    assert np.array_equal(evaluate("int8(maximum(log10(x), -9))", x=x, compile=tier), want)
    assert np.array_equal(evaluate("maximum(log10(x), -9)", x=x, out=x, compile=tier), want)


@both_types
def test_a_remainder_is_exact(dtype):
    x, y = arguments(dtype, 7), arguments(dtype, 8)[::-1]
    for a, b in [(x, y), (every_size(dtype), dtype(0.1)), (x, dtype(np.inf)), (x, dtype(0))]:
        with np.errstate(all="ignore"):
            want = np.fmod(a, b)
        for got in on_both_tiers("fmod", x=a, y=b):
            assert_same(got, want)


@both_types
@pytest.mark.parametrize("text", ["exp(1j * x)", "exp(-4j * x / 3)", "exp(complex(0, x))"])
def test_a_turn(text, dtype):
    x = np.concatenate([np.array(SPECIAL, dtype), np.linspace(-900, 900, COUNT, dtype=dtype)])
    z, got = (evaluate(t, x=x) for t in (text[3:], text))
    with np.errstate(all="ignore"):
        want = np.exp(z.astype(np.clongdouble))
    np.testing.assert_allclose(got, want, rtol=2 * np.finfo(dtype).eps)
    assert_same(got[:2], want[:2].astype(got.dtype))
    assert_same(got, evaluate("exp(z)", z=z))


@both_types
def test_whole_results_are_exact(dtype):
    limit = 2 ** (np.finfo(dtype).nmant + 1)
    triples = [(b, e, b**e) for b in range(1, 300) for e in range(53) if b**e <= limit]
    base, exponent, power = np.array(triples, dtype).T
    assert np.array_equal(evaluate("b ** e", b=base, e=exponent), power)
    for name, of in [("log2", 2), ("log10", 10)]:
        assert np.array_equal(evaluate(f"{name}(x)", x=power[base == of]), exponent[base == of])
    assert np.array_equal(evaluate("exp2(x)", x=exponent[base == 2]), power[base == 2])


@pytest.mark.parametrize("root", [3, 4, 5])
def test_a_root_is_the_same_for_a_constant_exponent(root):
    x = np.arange(1, 27, dtype=np.float32) ** root
    assert_same(
        evaluate(f"x ** (1 / {root})", x=x), evaluate("x ** y", x=x, y=np.float32(1 / root))
    )


@pytest.mark.parametrize("in_place", [False, True])
def test_a_huge_angle_changes_none_of_its_neighbours(in_place):
    x = np.linspace(-9, 9, 10_000_000, dtype=np.float32)
    want = evaluate("sin(x * 2) * 3", x=x, compile="off")
    huge = slice(5, None, 100_003)
    x[huge] = 1e9
    want[huge] = evaluate("sin(x) * 3", x=np.float32([2e9]), compile="off")
    got = evaluate("sin(x * 2) * 3", x=x, out=x if in_place else None, compile="wait")
    assert np.array_equal(got, want)
