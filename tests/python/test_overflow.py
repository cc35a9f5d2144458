"""The three overflow modes, against Python's integers."""

import math
import operator

import numpy as np
import pytest

from compare import assert_same
from reference import integer_power
from support import (
    FLOATS,
    INTEGERS,
    LENGTHS,
    all_pairs,
    each,
    edge_values,
    evaluate,
    evaluate_all,
    fails,
    limits,
    parse,
    sample_pairs,
)


class Undefined(int):
    """A fault whatever the type, and the value that stands in for it in the other modes."""


def division(function):
    return lambda a, b: function(a, b) if b else Undefined(0)


def power(a, b):
    return integer_power(a, b) if b >= 0 else Undefined(integer_power(a, b))


EXACT = {
    "a + b": operator.add,
    "a - b": operator.sub,
    "a * b": operator.mul,
    "a // b": division(operator.floordiv),
    "a % b": division(operator.mod),
    "fmod(a, b)": division(lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1)),
    "a ** b": power,
    "-a": lambda a, _: -a,
    "abs(a)": lambda a, _: abs(a),
    "square(a)": lambda a, _: a * a,
    "reciprocal(a)": lambda a, _: integer_power(a, -1) if a else Undefined(0),
    "a + 100": lambda a, _: a + 100,
    "100 - a": lambda a, _: 100 - a,
    "a * 3": lambda a, _: a * 3,
    "a ** 3": lambda a, _: a**3,
}


def exact_values(function, a, b):
    return list(map(function, a.tolist(), b.tolist()))


def wrap(values, dtype):
    return np.array([v % 2**64 for v in values], np.uint64).astype(dtype)


def saturate(values, dtype):
    low, high = limits(dtype)
    return np.array([min(max(v, low), high) for v in values], dtype)


def fitting(values, dtype):
    low, high = limits(dtype)
    return np.array([not isinstance(v, Undefined) and low <= v <= high for v in values])


def check_faults(text, exact, dtype, **operands):
    """What fits is exact, and each element that does not fails a run by itself."""
    fits = fitting(exact, dtype)
    want = [v for v, fit in zip(exact, fits, strict=True) if fit]
    assert_same(evaluate(text, **{name: x[fits] for name, x in operands.items()}), want, dtype)
    for i in np.flatnonzero(~fits):
        with fails("fault"):
            alone = {name: x[i : i + 1] for name, x in operands.items()}
            raise AssertionError(f"{text} of {alone} gave {evaluate(text, **alone)}")


@each("dtype", INTEGERS)
@each("mode", ["wrap", "saturate"])
def test_arithmetic_wraps_or_saturates(dtype, mode):
    a, b = sample_pairs(dtype, dtype)
    fit = {"wrap": wrap, "saturate": saturate}[mode]
    for text, got in zip(EXACT, evaluate_all(EXACT, a=a, b=b, overflow=mode), strict=True):
        wrong = got != fit(exact_values(EXACT[text], a, b), dtype)
        assert got.dtype == dtype
        assert not wrong.any(), (text, a[wrong][0], b[wrong][0], got[wrong][0])


@each("dtype", INTEGERS)
def test_arithmetic_faults_exactly_when_it_does_not_fit(dtype):
    a, b = sample_pairs(dtype, dtype, count=50)
    for text, function in EXACT.items():
        check_faults(text, exact_values(function, a, b), dtype, a=a, b=b)


def truncate(value):
    if math.isnan(value):
        return Undefined(0)
    return int(max(min(value, 2**70), -(2**70)))


@each("source", INTEGERS + FLOATS)
def test_casts_to_integers(source):
    bounds = [n + step for dtype in INTEGERS for n in limits(dtype) for step in (-1, 0, 1)]
    if source in FLOATS:
        with np.errstate(over="ignore"):
            near = (np.array(bounds, float)[:, None] + [-0.5, 0, 0.5]).astype(source)
    else:
        near = saturate(bounds, source)
    x = np.concatenate([edge_values(source), near.ravel()])
    exact = [truncate(v) for v in (x.astype(float) if source in FLOATS else x).tolist()]
    casts = [f"{target}(x)" for target in INTEGERS]
    for mode, fit in [("saturate", saturate), ("wrap", saturate if source in FLOATS else wrap)]:
        for got, target in zip(evaluate_all(casts, x=x, overflow=mode), INTEGERS, strict=True):
            assert_same(got, fit(exact, target))
    for cast, target in zip(casts, INTEGERS, strict=True):
        check_faults(cast, exact, target, x=x)


def test_checks_survive_the_proof_that_some_are_needless():
    a, b = all_pairs(*2 * [edge_values(np.dtype("uint8"))])
    chains = {
        "int16(a) * int16(b)": (operator.mul, "int16"),
        "uint16(a) - uint16(b)": (operator.sub, "uint16"),
        "int8(int16(a) - int16(b))": (operator.sub, "int8"),
        "(a >> 1) + (b >> 1) + 2": (lambda a, b: (a >> 1) + (b >> 1) + 2, "uint8"),
        "(a & 15) * (b & 31)": (lambda a, b: (a & 15) * (b & 31), "uint8"),
        "minimum(a, 200) + b % 57": (lambda a, b: min(a, 200) + b % 57, "uint8"),
        "where(a > b, a, 1) + 1": (lambda a, b: (a if a > b else 1) + 1, "uint8"),
    }
    for text, (function, dtype) in chains.items():
        check_faults(text, exact_values(function, a, b), np.dtype(dtype), a=a, b=b)


@each("threads", [1, 2, 7])
@each("order", "CF")
def test_the_message_has_node_lowest_index_operands_and_remedy(threads, order):
    nir, red = np.full((2, 900, 700), 5000, np.uint16)
    nir[317, 654], red[317, 654] = 1234, 4321
    red[317, 699] = red[318, 0] = red[899, 3] = 6000
    nir, red = (np.asarray(band, order=order) for band in (nir, red))
    with fails("fault", "gap", "317, 654", "1234", "4321", "uint16", "wrap", "cast|float32"):
        evaluate("_gap = nir - red; half = _gap // 2", nir=nir, red=red, threads=threads)


@each("n", LENGTHS)
def test_a_fault_in_the_last_element_is_found(n):
    x = np.ones(n, np.int32)
    x[-1] = 0
    with fails("fault", rf"\b{n - 1}\b", "zero"):
        evaluate("7 // x", x=x)
    assert_same(evaluate("7 // x", x=x[:-1]), np.full(n - 1, 7, np.int32))


def test_a_fault_that_where_discards_is_harmless():
    a, b = np.int32([6, 7, 8]), np.int32([3, 0, 2])
    assert_same(evaluate("where(b != 0, a // b + 1, -1)", a=a, b=b), [3, -1, 5], np.int32)
    assert_same(evaluate("sum(where(b == 0, 0, a // b))", a=a, b=b), 6)
    assert_same(evaluate("extract(b != 0, a // b)", a=a, b=b), [2, 4], np.int32)
    assert_same(evaluate("(a // b)[::2]", a=a, b=b), [2, 4], np.int32)


@each("text", ["where(a > 0, a // b, 0)", "where(a // b > 9, a, a)", "max(a // b)", "a // b * 0"])
def test_a_fault_travels_with_its_value(text):
    with fails("fault", "zero"):
        evaluate(text, a=np.int32([6, 7]), b=np.int32([3, 0]))


def test_bit_operations_never_fail():
    x = np.int8([127, -128])
    assert_same(evaluate("~(x << 1)", x=x), ~(x << 1))


@each("text", ["sum(x)", "prod(x)"])
def test_reductions_overflow_too(text):
    x = np.int64([2**62, 2**62, 3])
    exact = [sum(x.tolist()) if text == "sum(x)" else math.prod(x.tolist())]
    with fails("fault"):
        evaluate(text, x=x)
    assert_same(evaluate(text, x=x, overflow="wrap"), wrap(exact, x.dtype)[0])
    assert_same(evaluate(text, x=x, overflow="saturate"), saturate(exact, x.dtype)[0])


def test_a_sum_that_fits_is_no_fault():
    assert_same(evaluate("sum(x)", x=np.int64([2**63 - 1, 5, -6])), 2**63 - 2)
    assert_same(evaluate("sum(x)", x=np.full(1000, 255, np.uint8)), 255000, np.uint64)


def test_a_node_chooses_its_own_mode():
    elements = """<input name="x"/>
        <output name="own" expr="x + 100" overflow="saturate"/>
        <output name="default" expr="x + 100"/>"""
    x = {"x": np.uint8([200])}
    for graph in (parse(elements, 'overflow="wrap"'), parse(elements, overflow="wrap")):
        assert {name: int(y[0]) for name, y in graph.run(x).items()} == {"own": 255, "default": 44}
    with fails("fault", "default"):
        parse(elements).run(x)


@pytest.mark.parametrize("members", ["[3]", "[3, 4]", "int32([3, 4])", "a[:2] - 3"])
def test_where_guards_a_fault_under_isin(members):
    a, b = np.int32([6, 6, 6]), np.int32([2, 0, 1])
    found = evaluate(f"where(b != 0, isin(a // b, {members}), False)", a=a, b=b)
    assert found.tolist() == [True, False, False]


def test_a_literal_beyond_64_bits_is_not_rounded_into_range():
    with pytest.raises(Exception, match="does not fit int64"):
        evaluate("int64(-2 ** 63 - 1000)")
    assert evaluate("int64(-2 ** 63 - 1000)", overflow="wrap") == 2**63 - 1000


@each("colour", [0, 1, 2])
def test_a_fault_in_a_record_names_its_element(colour):
    planes = np.ones((3, 300, 70), np.float32)
    planes[colour:, 200, 9] = planes[0, 200, 10] = 256
    with fails("fault", f"[200, 9, {colour}]"):
        evaluate("stack([uint8(x[0]), uint8(x[1]), uint8(x[2])], axis=-1)", x=planes)
    if colour:
        with fails("fault", "[200, 9, 2]"):
            evaluate(
                "stack([zero, zero, uint8(x[2])], axis=-1)",
                x=planes,
                zero=np.zeros((300, 70), np.uint8),
            )
