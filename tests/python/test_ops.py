"""Every operation on every type, against its reference."""

import numpy as np
import pytest

import graphrun
from compare import assert_same, check
from reference import REFERENCES, value_of
from support import (
    COMPLEXES,
    DTYPES,
    FLOATS,
    HALVES,
    LENGTHS,
    complex_from,
    each,
    evaluate,
    evaluate_all,
    fails,
    kind_of,
    random_values,
    sample_pairs,
    seeded,
)

OPS = {op["name"]: op for op in graphrun.ops()}

# How to call the operations that take more than operands of one type.
ARGUMENTS = {
    "astype": "x, y.dtype",
    "bitcast": "x, y.dtype",
    "where": "less(x, y), x, y",
    "clip": "x, y, y[::-1]",
    "isin": "x, [0, 1, 3]",
    "get_bits": "x, 2, 5",
    "set_bits": "x, y, 2, 5",
    "reshape": "x[:12], (3, 4)",
    "transpose": "stack([x, y])",
    "broadcast_to": "x[:5], (3, 5)",
    "repeat": "x, 3",
    "concatenate": "[x, y]",
    "stack": "[x, y]",
    "take": "x, [5, 0, -1]",
    "arange": "7",
    "packbits": "x",
    "unpackbits": "uint8(x)",
    "extract": "less(x, y), x",
    **dict.fromkeys(["sum", "prod", "mean", "min", "max", "any", "all"], "stack([x, y]), axis=0"),
}

# Their calls above do not pass x itself, so the list of types says nothing of them.
WITHOUT_X = {"arange", "unpackbits"}

NEEDED_FOR_COMPLEX = """add subtract multiply divide power negative square reciprocal equal
    not_equal less less_equal greater greater_equal maximum minimum sign rint round exp log sqrt
    isnan isinf isfinite conj real imag abs angle where sum prod mean min max""".split()


def call_of(op, name=None):
    required = [p for p in op["parameters"].split(",") if "=" not in p]
    return f"{name or op['name']}({ARGUMENTS.get(op['name'], ', '.join('xy'[: len(required)]))})"


def calls_for(dtype):
    return [call_of(op) for op in OPS.values() if kind_of(dtype) in op["types"]]


def operands_for(dtype):
    return dict(zip("xy", sample_pairs(dtype, dtype), strict=True))


def has_reference(op, dtype):
    try:
        value_of(call_of(op), dict.fromkeys("xy", np.ones(16, dtype)))
    except TypeError:
        return False
    return True


def test_every_op_has_a_reference():
    assert set(OPS) - set(REFERENCES) == set()


def test_every_reference_has_an_op():
    assert set(REFERENCES) - set(OPS) - {dtype.name for dtype in DTYPES} == set()


@each("dtype", DTYPES)
def test_values(dtype):
    check(calls_for(dtype), operands_for(dtype))


@each("dtype", DTYPES)
def test_ops_list_the_types_that_they_take(dtype):
    listed = {name for name, op in OPS.items() if kind_of(dtype) in op["types"]}
    in_numpy = {name for name, op in OPS.items() if has_reference(op, dtype)}
    assert listed - in_numpy == set()
    assert (set(NEEDED_FOR_COMPLEX) if dtype in COMPLEXES else in_numpy) - listed <= WITHOUT_X


@each("dtype", DTYPES)
def test_other_types_are_refused(dtype):
    ones = np.ones(16, dtype)
    for name, op in OPS.items():
        if kind_of(dtype) not in op["types"] and name not in WITHOUT_X:
            with fails("graph", dtype.name):
                evaluate(call_of(op), x=ones, y=ones)
                pytest.fail(f"{name} took {dtype}")


def test_aliases_compute_what_their_op_does():
    pairs = [(op, alias) for op in OPS.values() for alias in op["aliases"]]
    assert {"pow", "atan2", "bitwise_left_shift", "acos", "concat"} <= {alias for _, alias in pairs}
    operands = operands_for(np.dtype("int16")) | {"overflow": "wrap"}
    by_alias = evaluate_all([call_of(op, alias) for op, alias in pairs], **operands)
    by_name = evaluate_all([call_of(op) for op, _ in pairs], **operands)
    for got, want in zip(by_alias, by_name, strict=True):
        assert_same(got, want)


@each("dtype", map(np.dtype, ["uint8", "int64", "float16", "float32", "float64", "complex64"]))
def test_an_element_does_not_depend_on_the_length(dtype):
    """Tails must go through the same routine as whole vectors."""
    calls = [call for call in calls_for(dtype) if call.split("(")[0] not in ARGUMENTS]
    x, y = random_values(seeded(dtype), dtype, (2, max(LENGTHS)))
    whole = evaluate_all(calls, x=x, y=y, overflow="wrap")
    for n in LENGTHS[:-1]:
        parts = evaluate_all(calls, x=x[-n:], y=y[-n:], overflow="wrap")
        for got, want in zip(parts, whole, strict=True):
            assert_same(got, want[-n:])


@each("dtype", HALVES)
def test_every_16_bit_float(dtype):
    x = np.arange(2**16, dtype=np.uint16).view(dtype)
    unary = "float32 float64 sqrt reciprocal square rint floor sign isnan isinf exp log sin tanh"
    calls = [f"{name}(x)" for name in unary.split()] + ["add(x, y)", "multiply(x, y)"]
    check(calls, {"x": x, "y": seeded(dtype).permutation(x)})


@each("dtype", FLOATS[2:])
def test_functions_where_they_are_hard(dtype):
    rng = seeded(dtype)
    tiny = rng.normal(size=2000) * 2.0 ** rng.integers(-40, 0, 2000)
    quarter_turns = rng.integers(1, 10**6, 2000) * np.pi / 2
    near_overflow = np.log(np.finfo(dtype).max) + rng.normal(size=2000) * 20
    x = np.concatenate([tiny, 1 + tiny, tiny - 1, quarter_turns, near_overflow, -near_overflow])
    names = "exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos sinh cosh tanh arcsinh"
    calls = [f"{name}(x)" for name in [*names.split(), "arccosh", "arctanh"]]
    calls += [f"power(x, {n})" for n in (0, 1, 2, 3, 4, 7, 30, -1, -2, 1.5, -0.5)]
    check([*calls, "power(2, x)", "power(10, x)", "power(x, 1000)"], {"x": x.astype(dtype)})


@each("dtype", COMPLEXES)
def test_complex_functions_near_the_unit_circle(dtype):
    rng = seeded(dtype)
    radius, turn = rng.normal(size=(2, 4000)) * 2.0 ** rng.integers(-30, 2, (2, 4000))
    z = complex_from((1 + radius) * np.cos(turn), (1 + radius) * np.sin(turn)).astype(dtype)
    calls = ["log(z)", "sqrt(z)", "sqrt(negative(z))", "exp(z)", "power(z, 2)", "power(z, 0.5)"]
    check(calls, {"z": z})


@each("dtype", map(np.dtype, ["int16", "uint64", "float32", "float64", "complex128"]))
def test_round_to_decimals(dtype):
    x = random_values(seeded(dtype), dtype, 1000)
    check([f"round(x, decimals={n})" for n in (-2, -1, 0, 1, 3)], {"x": x})


@each("dtype", map(np.dtype, ["uint8", "int32", "float16", "float64"]))
def test_clip_with_literal_or_missing_bounds(dtype):
    bounds = ["2, 100", "min=2", "max=100", "None, y", "1.5, 2.5", "9, 3"]
    check([f"clip(x, {pair})" for pair in bounds], operands_for(dtype))


def test_operators_have_pythons_precedence():
    a, b, c = seeded("operators").integers(1, 6, (3, 500))
    expressions = ["a + b * c - a // b % c", "-a ** b", "2 ** a ** (b > 3)", "a << b + 1 >> c"]
    expressions += ["a & b | c ^ a", "~a + +b", "a / b / c", "(a < b) != (b >= c)", "a - b - c"]
    for text, got in zip(expressions, evaluate_all(expressions, a=a, b=b, c=c), strict=True):
        assert_same(got, eval(text))
    assert_same(evaluate("a < b <= c", a=a, b=b, c=c), (a < b) & (b <= c))
    logic = evaluate("not a > 2 and b > 2 or c == 1", a=a, b=b, c=c)
    assert_same(logic, ~(a > 2) & (b > 2) | (c == 1))


@each("dtype", FLOATS + COMPLEXES)
def test_each_op_rounds_as_if_it_ran_alone(dtype):
    operands = dict(zip("abc", random_values(seeded(dtype), dtype, (3, 5000)), strict=True))
    fusable = ["add(multiply(a, b), c)", "subtract(c, multiply(a, conj(b)))"]
    check([*fusable, "subtract(add(a, b), a)", "multiply(multiply(a, 0.1), 10)"], operands)


@each("dtype", DTYPES[1:12])
def test_no_shortcut_changes_a_value(dtype):
    """Algebra that holds for real numbers fails for NaN, infinities, -0 and limits."""
    calls = [f"{op}(x, x)" for op in ("subtract", "divide", "equal", "less_equal", "floor_divide")]
    for op in ("add", "subtract", "multiply", "divide", "floor_divide", "remainder", "fmod"):
        calls += [f"{op}(x, {n})" for n in (0, 1, -1, 2, 3, 8, -7, 10, -0.0)] + [f"{op}(0, x)"]
    calls += [f"{op}(x, {n})" for op in ("maximum", "minimum") for n in (0, 2, -7.5)]
    calls += ["power(x, 0.3)", "power(x, -2.2)"]
    check([*calls, "logical_not(less(x, y))", "negative(subtract(x, y))"], operands_for(dtype))
