"""Compiled loops give the interpreter's bits, for random expressions and layouts."""

import math

import numpy as np

import graphrun
from compare import assert_same
from support import DTYPES, each, edge_values, fails, random_values, seeded
from test_random_graphs import BINARY, UNARY, pick

WIDTHS = [8, 9, 16, 20, 24, 31, 32, 33, 40, 63, 64, 65, 96, 100, 128, 333, 512, 513, 2049, 17000]
MATHS = "exp log sin cos tanh arcsin tan".split()
MORE_BINARY = "minimum maximum not_equal left_shift right_shift hypot power".split()
REDUCTIONS = "sum sum mean prod min max any".split()


def random_expression(rng, depth):
    if depth == 0:
        return pick(rng, "aabc")
    x, y, z = (random_expression(rng, rng.integers(depth) if i else depth - 1) for i in range(3))
    forms = [f"{pick(rng, names)}({x}, {y})" for names in (BINARY, BINARY, BINARY, MORE_BINARY)]
    forms += [f"{pick(rng, names)}({x})" for names in (UNARY, MATHS, DTYPES, DTYPES)]
    return pick(rng, [*forms, f"where(bool({z}), {x}, {y})"])


def random_statements(rng, rank):
    x, y = (random_expression(rng, rng.integers(1, 5)) for _ in "xy")
    total = f"{pick(rng, REDUCTIONS)}({x}, axis={rng.integers(-rank, 0)})"
    forms = [f"x = {x}", f"x = {x}; y = {y}", f"x = {total}", f"x = {total}; y = {x}"]
    return pick(rng, forms)


def padded(rng, shape, dtype):
    """Zeros in rows that may have gaps between them, at any alignment."""
    gap, offset = pick(rng, [0, 0, 0, 1, 4]), pick(rng, [0, 1, 16, dtype.itemsize])
    rows, cols = math.prod(shape[:-1]), math.prod(shape[-1:])
    memory = np.zeros(offset + rows * (cols + gap) * dtype.itemsize, np.uint8)
    return memory[offset:].view(dtype).reshape(rows, -1)[:, :cols].reshape(shape)


def random_operand(rng, shape, dtype):
    values = random_values(rng, dtype, 1009)
    if rng.random() < 0.3:
        values[::20] = rng.choice(edge_values(dtype), values[::20].size)
    operand = padded(rng, shape, dtype)
    operand[...] = np.resize(values, shape)
    return operand


def outcome(text, **arguments):
    try:
        results = graphrun.evaluate(text, **arguments, backend="cpu")
    except graphrun.Error as error:
        return error
    return results if isinstance(results, dict) else {"x": results}


def random_case(rng, elements):
    """Statements, their arguments, and what the interpreter makes of them: results, or a fault."""
    while True:
        shape = [*(pick(rng, [1, 2, 3, 9]) for _ in range(rng.integers(4))), pick(rng, WIDTHS)]
        shape[0] *= max(1, elements // math.prod(shape))
        text, usual = random_statements(rng, len(shape)), pick(rng, DTYPES)
        arguments = {"overflow": pick(rng, ["wrap", "saturate", "error"])}
        for name, chance in [("a", 0.95), ("b", 0.6), ("c", 0.5)]:
            kept = [extent if rng.random() < chance else 1 for extent in shape]
            arguments[name] = random_operand(rng, kept, pick(rng, [usual, pick(rng, DTYPES)]))
        want = outcome(text, **arguments, compile="off")
        if isinstance(want, dict) or want.status == "fault":
            return text, arguments, want


def check_seed(seed, elements=0):
    rng = seeded("tiers", seed)
    text, arguments, want = random_case(rng, elements)
    arguments |= {"compile": "wait", "threads": pick(rng, [1, 2, 3])}
    if not isinstance(want, dict):
        assert str(outcome(text, **arguments)) == str(want), text
        return
    out = {name: padded(rng, x.shape, x.dtype) for name, x in want.items()}
    first = arguments["a"]
    if (first.shape, first.dtype) == (out["x"].shape, out["x"].dtype) and rng.random() < 0.5:
        out["x"] = first
    got = outcome(text, **arguments, out=out)
    for name, x in want.items():
        assert_same(got[name], x)


@each("seed", range(120))
def test_random_expressions(seed):
    check_seed(seed)


@each("dtype", ["int64", "uint64"])
def test_a_float_total_of_computed_integers(dtype):
    x = np.arange(640, dtype=dtype)
    assert graphrun.evaluate("mean(x ^ 1)", x=x, compile="wait", backend="cpu") == 319.5


def test_a_double_is_rounded_on_the_way_through_a_float():
    z = np.full(6_000_000, 0.1 + 1j)  # GCC 12 would skip it where the result is streamed
    got = graphrun.evaluate("float64(float32(real(z))) * 2", z=z, compile="wait", backend="cpu")
    assert_same(got, z.real.astype(np.float32).astype(np.float64) * 2)


@each("dtype", ["int8", "uint8", "int16", "uint16", "bfloat16"])
@each("shape", [(5, 1001), (70, 32)])
def test_wide_work_on_narrow_operands(dtype, shape):
    rng = seeded("words", dtype)
    a, b = (random_operand(rng, shape, np.dtype(dtype)) for _ in "ab")
    column = rng.random((shape[0], 1), np.float32)
    cases = [
        (f"{dtype}(float32(a) * c - float32(b))", "saturate"),
        (f"x = {dtype}(int32(a) * int32(b) ^ 70000); y = {dtype}(float32(b) + c)", "wrap"),
        (f"{dtype}(float32({dtype}(float32(a) * 3)) / 2 + float32(b))", "wrap"),
        ("float32(a) * c > float32(b)", "error"),
    ]
    for text, overflow in cases:
        arguments = {"a": a, "b": b, "overflow": overflow} | ({"c": column} if " c" in text else {})
        want, got = (outcome(text, **arguments, compile=tier) for tier in ("off", "wait"))
        for name, x in want.items():
            assert_same(got[name], x)


def test_a_fault_within_a_word_is_found():
    x = np.full(5000, 100, np.uint8)
    x[4002] = 200
    with fails("fault", "4002"):
        graphrun.evaluate("uint8(float32(x) * 0.6 + float32(y))", x=x, y=x, compile="wait")


@each("text", ["(a * b + a) / (b - a * a)", "where(a > b, exp(a * b) - b, int8(a + b) * a) * a"])
def test_values_outlive_the_rounding_of_halves(text):
    a, b = seeded("halves").uniform(-9, 9, (2, 3, 1001)).astype(np.float16)
    a[1, 500] = 0
    want, got = (outcome(text, a=a, b=b[:, :1], compile=tier) for tier in ("off", "wait"))
    assert_same(got["x"], want["x"])
