"""Rows of every awkward width, on both CPU tiers, in the cache and streamed past it."""

import numpy as np
import pytest

import graphrun
from compare import assert_same
from support import each, evaluate

EXPRESSIONS = [
    "(x - column) * row",
    "padded[:, 1:-2] + x * column",
    "float16(float32(half) * column + row)",
    "half * half + half",
    "half * half[:, :1] + half[0, 0]",
    "stack([uint8(x), uint8(x + column), uint8(row + x)], axis=-1)",
    "concatenate([x * row, x + column], axis=1)",
    "take(row, int32(x) % 3) + column",
    "extract(x > column, x + row)",
    "sum(x * row - column, axis=1)",
    "sum(float64(x) * column, axis=0)",
    "max(padded[:, :-3] - row, axis=1)",
    "min(padded[:, :-3] - row, axis=0)",
    "sum(int16(x) * int16(row), axis=0)",
]
NUMPY = vars(np) | {name: lambda x, t=name: x.astype(t) for name in np.sctypeDict}


def operands(rows, cols):
    """Small whole numbers, so that every order of summing gives the same answer."""
    rng = np.random.default_rng(cols)
    padded = np.resize(rng.integers(0, 9, 100_003).astype(np.float32), (rows, cols + 3))
    x = padded[:, 3:].copy()
    return {
        "padded": padded,
        "x": x,
        "half": x.astype(np.float16),
        "row": rng.integers(0, 4, cols).astype(np.float32),
        "column": rng.integers(0, 9, (rows, 1)).astype(np.float32),
    }


def check(text, values):
    want = eval(text, NUMPY | values)
    for mode in ("off", "wait"):
        for offset in (0, 5):
            room = np.zeros(values["x"].size * 3 + 70, want.dtype)
            shape = values["x"].size if "extract" in text else want.shape
            out = room[offset : offset + np.prod(shape)].reshape(shape)
            got = graphrun.evaluate(text, **values, out=out, compile=mode, backend="cpu")
            assert np.array_equal(got, want)
            assert not room[:offset].any()
            assert not room[offset + out.size :].any()


@pytest.mark.parametrize("text", EXPRESSIONS)
def test_in_the_cache(text):
    for cols in [3, 7, 8, 21, 32, 49, 64, 101, 128, 333, 768, 1001, 2051, 9001]:
        for rows in (2, 60_000 // cols):
            check(text, operands(rows, cols))


@pytest.mark.parametrize("cols", [49, 256, 1001, 9001])
def test_beyond_the_cache(cols):
    values = operands(9_000_000 // cols, cols)
    for text in (EXPRESSIONS[i] for i in (0, 1, 2, 5, 9)):
        check(text, values)


@pytest.mark.parametrize("cols", [24, 100, 256, 1001])
def test_long_arithmetic_into_two_outputs_beyond_the_cache(cols):
    values = operands(9_000_000 // cols, cols)
    texts = {name: f"sqrt(sqrt(x / {name} + 1) / 3) / 7" for name in ("row", "column")}
    values["row"] += 1
    values["column"] += 1
    statements = "; ".join(f"by_{name} = {text}" for name, text in texts.items())
    got = graphrun.evaluate(statements, **values, compile="wait", threads=2, backend="cpu")
    for name, text in texts.items():
        assert_same(got[f"by_{name}"], eval(text, NUMPY | values))


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32", "float64"])
def test_three_channels_of_four(dtype):
    pixels = np.random.default_rng(0).integers(0, 99, (1001, 4)).astype(dtype)
    for x in (pixels[:, :3], pixels[:, 1:]):
        assert np.array_equal(graphrun.evaluate("x + 1", x=x, backend="cpu"), x + 1)


@pytest.mark.parametrize("cols", [8, 40, 64, 601])
def test_broadcasts_along_each_of_many_axes(cols):
    rng, shape = np.random.default_rng(cols), (3, 2, 5, 4, cols)
    values = {"x": rng.integers(0, 9, shape).astype(np.float32)}
    for axis, name in enumerate("abcde"):
        values[name] = values["x"].take([0], axis) + axis
    check("(x - a) * b + c * d - e", values)


@pytest.mark.parametrize("shape", [(300, 32), (300, 100), (1, 300_001), (3, 100_032)])
def test_no_element_of_an_overwritten_input_is_computed_twice(shape):
    values = operands(*shape)
    want = values["x"] * values["column"] + 1
    graphrun.evaluate("x * column + 1", **values, out=values["x"], compile="wait", backend="cpu")
    assert np.array_equal(values["x"], want)


@pytest.mark.parametrize("dtype", ["float32", "float64", "uint8", "int16", "uint32", "int64"])
def test_two_ops_in_one_loop_give_what_they_do_apart(dtype):
    drawn = np.random.default_rng(0).integers(-(2**62), 2**62, (3, 300)).astype(dtype)
    values = dict(zip("abc", drawn, strict=True))
    values["c"][::2] = values["a"][::2]
    signs = ["+", "-", "*", "/"] if "float" in dtype else ["+", "-", "*", "&", "|", "^"]
    shifts = [] if "float" in dtype else ["a << 3", "a >> 3"]
    for first in [*(f"a {sign} b" for sign in signs), *shifts, "minimum(a, b)", "maximum(a, b)"]:
        for sign in [*signs, "==", "!=", "<"]:
            for text in (f"({first}) {sign} c", f"c {sign} ({first})"):
                got = graphrun.evaluate(text, **values, overflow="wrap", backend="cpu")
                with np.errstate(all="ignore"):
                    np.testing.assert_array_equal(got, eval(text, NUMPY | values), text)


@each("dtype", ["uint8", "int16", "float32", "complex64"])
def test_transposes_around_the_sizes_of_vectors(dtype):
    sides = [2, 4, 7, 8, 15, 16, 17, 33, 63, 64, 65, 129]
    for shape in [(rows, cols) for rows in sides for cols in sides]:
        x = np.arange(shape[0] * shape[1]).reshape(shape).astype(dtype)
        assert_same(evaluate("transpose(x) * y", x=x, y=np.ones(shape[::-1], dtype)), x.T)


@each("dtype", ["uint8", "int16", "float32", "float64"])
@each("count", range(2, 9))
def test_slots_hold_the_blocks_of_either_tier(dtype, count):
    """Blocks are sized by the bytes of the operands, and these are all copied into slots."""
    rng = np.random.default_rng(count)
    arrays = {name: rng.integers(0, 9, 60_000).astype(dtype)[::2] for name in "abcdefgh"[:count]}
    text = " + ".join(arrays)
    got = graphrun.evaluate(text, **arrays, compile="auto", overflow="wrap", backend="cpu")
    assert_same(got, sum(arrays.values()))
