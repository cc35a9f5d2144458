"""Promotion, literals and casts."""

import numpy as np
import pytest

import graphrun
from compare import assert_same, check
from support import (
    BFLOAT16,
    COMPLEXES,
    DTYPES,
    FLOATS,
    HALVES,
    INTEGERS,
    REALS,
    each,
    edge_values,
    evaluate,
    fails,
    limits,
    random_bits,
    random_values,
    seeded,
)

MIXED = "add subtract multiply less equal greater_equal maximum".split()
MIXED_REAL = "divide floor_divide remainder power arctan2 copysign bitwise_and left_shift".split()


def ops_for(*dtypes):
    return MIXED if set(dtypes) & set(COMPLEXES) else MIXED + MIXED_REAL


@each("dtype", DTYPES)
def test_mixed_types(dtype):
    operands = {f"y_{other}": np.resize(edge_values(other), 81) for other in DTYPES}
    operands["x"] = edge_values(dtype)[:, None]
    calls = [f"{op}(x, y_{other})" for other in DTYPES for op in ops_for(dtype, other)]
    calls += [f"where(equal(x, 1), x, y_{other})" for other in DTYPES]
    calls += [f"concatenate([x[:, 0], y_{other}])" for other in DTYPES]
    check(calls, operands)


@each("dtype", DTYPES)
def test_literals_take_the_type_of_the_tensor(dtype):
    literals = ["True", "3", "-3", "200", "70000", "0.1", "-2.5", "1e300", "nan", "-inf"]
    forms = ["{}(x, {})", "{}({}, x)"]
    ops = [op for op in ops_for(dtype) if op != "left_shift"]  # a long constant shift is a slip
    calls = [form.format(op, n) for op in ops for n in literals for form in forms]
    calls += ["left_shift(x, 3)", "left_shift(3, x)"]
    calls += [f"{op}(x, 2 - 0.5j)" for op in ("add", "multiply", "equal")]
    calls += [f"where(equal(x, 1), x, {n})" for n in ("3", "0.1")]
    check(calls, {"x": edge_values(dtype)})


@each("dtype", INTEGERS)
def test_a_literal_that_does_not_fit_is_an_error_except_in_comparisons(dtype):
    x, (low, high) = edge_values(dtype), limits(dtype)
    for beyond in (low - 1, high + 1):
        with fails("graph", str(beyond), dtype.name):
            evaluate(f"x + {beyond}", x=x, overflow="wrap")
    comparisons = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
    check([f"{op}(x, {n})" for op in comparisons for n in (low - 1, low, high, high + 1)], {"x": x})


@each("dtype", FLOATS)
def test_a_function_of_literals_stays_a_literal(dtype):
    x = random_values(seeded(dtype), dtype, 100)
    assert_same(evaluate("x / sqrt(2)", x=x), x / dtype.type(2**0.5))
    assert_same(evaluate("x * (pi / 180)", x=x), x * dtype.type(np.pi / 180))


def test_literals_alone_have_pythons_types():
    for text, want in [("1 + 2", 3), ("1 / 2", 0.5), ("1 < 2", True), ("2j * 2", 4j)]:
        assert_same(evaluate(text), want)


def test_a_list_or_tuple_is_a_constant_tensor():
    x = np.arange(6).reshape(2, 3)
    assert_same(evaluate("x * [1, 10, 100]", x=x), x * [1, 10, 100])
    assert_same(evaluate("x + (0.5, -1, 2)", x=x), x + np.array([0.5, -1, 2]))
    assert_same(evaluate("x - [[1], [2]]", x=x), x - [[1], [2]])


def test_the_two_16_bit_floats_meet_in_float32():
    a, b = (np.array([1.5], dtype) for dtype in HALVES)
    assert_same(evaluate("a + b", a=a, b=b), [3], np.float32)
    assert_same(evaluate("b + c", b=b, c=np.int8([2])), [3.5], BFLOAT16)


def test_a_float_function_of_integers_gives_at_least_float32():
    for given, result in [("uint8", "float32"), ("int16", "float32"), ("int32", "float64")]:
        assert_same(evaluate("sqrt(x)", x=np.array([4], given)), [2], result)


def near_integer_limits(dtype):
    x = np.array([sign * 2.0**n for n in (7, 8, 15, 16, 31, 32, 63, 64) for sign in (1, -1)])
    near = [x, x + 0.5, x - 0.5, x - 1, x * (1 - 2.0**-24), x * (1 - 2.0**-53)]
    with np.errstate(over="ignore"):
        return np.concatenate(near).astype(dtype)


@each("source", DTYPES)
def test_casts(source):
    rng = seeded(source)
    parts = [edge_values(source), random_values(rng, source, 1000), random_bits(rng, source, 1000)]
    parts += [near_integer_limits(source)] if source in FLOATS else []
    check([f"{target}(x)" for target in DTYPES], {"x": np.concatenate(parts)})


@each("half", HALVES)
def test_narrowing_rounds_ties_to_even(half):
    values = np.arange(0x7C00 if half == np.float16 else 0x7F80, dtype=np.uint16).view(half)
    ties = ((values[1:].astype(float) + values[:-1].astype(float)) / 2).astype(np.float32)
    x = np.concatenate([ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf)])
    check([f"{half}(x)"], {"x": x})


def test_float64_rounds_once_on_its_way_to_float16():
    just_past_a_tie = np.array([1 + 2.0**-11 + 2.0**-40])
    assert_same(evaluate("float16(x)", x=just_past_a_tie), [1 + 2.0**-10], np.float16)


@each("target", REALS[1:])
def test_casting_complex_to_real_suggests_real(target):
    with fails("graph", r"real\("):
        evaluate(f"{target}(z)", z=np.complex64([1]))


def test_bool_has_no_difference_and_no_negative():
    for text in ("a - a", "-a"):
        with fails("graph", "bool"):
            evaluate(text, a=np.array([True]))


@pytest.mark.parametrize(
    ("element", "cause"),
    [
        ('<const name="y" dtype="float32" value="0,5 1,5"/>', "decimal mark"),
        ('<const name="y" dtype="float32" value="1,,2"/>', "missing"),
        ('<node name="y" expr="1\u00a0+ 2"/>', "no-break space"),
        ('<node name="y" expr="1 \u2212 2"/>', "typeset minus"),
    ],
)
def test_what_only_looks_like_numbers_is_refused(element, cause):
    with pytest.raises(graphrun.Error, match=cause):
        graphrun.parse(f'<graph>{element}<output name="y"/></graph>')


def test_a_nodata_that_the_type_cannot_hold_is_refused():
    with pytest.raises(graphrun.Error, match="does not fit float16"):
        graphrun.evaluate("x", x=np.float16([1, np.inf]), nodata={"x": 1e6})


def test_nearly_equal_nodata_values_are_not_shared():
    x, nodata = np.int64([1]), {"a": 2**62, "b": 2**62 + 1}
    with pytest.raises(graphrun.Error, match="give the output a nodata"):
        graphrun.evaluate("a + b", a=x, b=x, nodata=nodata)
