"""Views, and the operations that move elements."""

import numpy as np
import pytest

from compare import assert_same, check
from support import (
    DTYPES,
    INTEGERS,
    LENGTHS,
    each,
    evaluate,
    fails,
    parse,
    random_values,
    scattered,
    seeded,
)

VIEWS = """
    x[1]; x[-1, 2]; x[1, 2, 3]; x[1:]; x[:, ::2]; x[::-1, :, ::-3]; x[..., 0]; x[None, ..., None]
    x[1:, ::2, None]; x[-100:100]; x[3:1]; x[:, 4:0:-2]; x[:, -2::-1]; x[1:][:, 1:][::-1][0]
    reshape(x, (20, 6)); reshape(x, -1); reshape(x, (2, -1, 3, 1)); reshape(x[:, 1:], (4, -1))
    reshape(transpose(x), (10, 12)); reshape(x, (8, 15))[1::3, ::-2]; reshape(x[:1, :1, :1], ())
    transpose(x); transpose(x, (1, 2, 0)); transpose(x, axes=(-1, 0, 1))[1:]; transpose(x[0, 0])
    broadcast_to(x[:, :1], (2, 4, 3, 6)); reshape(broadcast_to(x[0], (2, 5, 6)), (10, 6))
    repeat(x, 2); repeat(x, 3, axis=0); repeat(x, 2, axis=-1)[..., 1:]; repeat(x, 0, axis=1)
    repeat(repeat(x, 2, axis=1), 2, axis=2); multiply(x[1:], conj(x[:-1]))
    transpose(add(x, x[0]))[::2]; reshape(add(x, x[:, :1]), (6, 20)); add(x[:, :, :5], x[0, :, 0])
    concatenate([x]); concatenate([x, x[1:]]); concatenate((x, x[:, :0], x[:, ::2]), axis=1)
    concatenate([x, x], axis=-1)[..., 4:9]; add(concatenate([x[1:], x[:1]]), x)
    concatenate([x, x])[::-3]; stack([x, x[::-1]]); stack([x[0], x[1], x[2]], axis=-1)
    stack([x, square(x)], axis=2)[:, :, 1]; reshape(stack([x, x[::-1]], axis=-1), -1)
    take(x, [0, 119, -1]); take(x, 2, axis=1); take(x, [[0, 1], [3, -4]], axis=0)
    take(add(x, x), [5, 5, 0], axis=-1); take(transpose(x), [7, 50]); take(x, arange(3), axis=1)
"""


def listed(text):
    return [item.strip() for item in text.strip().replace("\n", ";").split(";")]


@each("dtype", DTYPES)
def test_views(dtype):
    check(listed(VIEWS), {"x": random_values(seeded(dtype), dtype, (4, 5, 6))})


@each("seed", range(8))
def test_views_of_scattered_arrays(seed):
    rng = seeded(seed)
    x = random_values(rng, np.dtype("float32"), (4, 5, 6))
    check(listed(VIEWS), {"x": x}, layout=lambda array: scattered(rng, array))


@each("n", LENGTHS)
def test_moves_at_every_length(n):
    rng = seeded(n)
    operands = {"x": random_values(rng, np.dtype("complex64"), n), "i": rng.integers(-n, n, n)}
    moves = """multiply(x[1:], conj(x[:-1])); x[::-1]; x[1::2]; repeat(x, 3); take(x, i)
        concatenate([x[:7], x, x[::2]]); stack([x, x[::-1]], axis=1); extract(greater(i, 0), x)
        packbits(greater(i, 0)); unpackbits(uint8(i)); isin(i, [0, -1, 62])"""
    check([*listed(moves), f"add(i, arange({n}))"], operands)


@each("last", [1, 2, 3, 8])
def test_short_last_axes(last):
    x = random_values(seeded(last), np.dtype("float32"), (301, 233, last))
    moves = """multiply(x, x[0, 0]); subtract(x, x[..., :1]); x[..., ::-1]; x[..., -1]
        transpose(x, (2, 0, 1)); concatenate([x, x[..., :1]], axis=2); add(x, x[0])"""
    check(listed(moves), {"x": x})


@each("dtype", INTEGERS)
def test_the_spare_lanes_of_a_block_divide_by_nothing(dtype):
    x = np.arange(65).astype(dtype)
    check(["floor_divide(x, x[:, None])", "remainder(x, greater(x, 9)[:, None])"], {"x": x})


def test_operands_in_conflicting_orders():
    x = random_values(seeded(), np.dtype("float64"), (517, 517))
    check(["add(x, transpose(x))", "transpose(x)", "reshape(transpose(x), -1)"], {"x": x})


def test_rank_32():
    x = np.arange(64.0).reshape(6 * [2] + 26 * [1])
    check(["add(x, transpose(x))", "sum(x, axis=(0, 31))"], {"x": x})


def test_arange():
    calls = "arange(0); arange(5); arange(-3, 4); arange(9, 0, -2); arange(5, 2)"
    calls += "; arange(0, 1, 0.25); arange(2.5)"
    calls += "; arange(9, dtype=uint8); multiply(arange(300)[:, None], arange(7))"
    check(listed(calls), {})


def test_dimension_names_are_numbers():
    graph = parse("""<input name="x" shape="rows, cols"/>
        <output name="y" expr="reshape(x, (cols, rows))[:cols // 2] * rows + arange(rows)"/>""")
    for rows, cols in [(3, 4), (5, 2)]:
        x = np.arange(rows * cols).reshape(rows, cols)
        want = x.reshape(cols, rows)[: cols // 2] * rows + np.arange(rows)
        assert_same(graph.run({"x": x})["y"], want)


@each("dtype", INTEGERS)
def test_take_with_indices_of_any_integer_type(dtype):
    rng = seeded(dtype)
    indices = rng.integers(-100 if dtype.kind == "i" else 0, 100, (30, 7)).astype(dtype)
    calls = ["take(x, i)", "take(x, i, axis=0)", "add(take(x[:, 1], i), 1)"]
    check(calls, {"x": rng.normal(size=(100, 3)), "i": indices})


@each("mode", ["error", "wrap", "saturate"])
@each("index", [np.int32(10), np.int32(-11), np.int64(2**62), np.uint64(2**64 - 1)])
def test_an_index_out_of_range_always_fails(mode, index):
    indices = np.zeros(100, index.dtype)
    indices[77] = index
    with fails("fault", str(index), r"\b77\b"):
        evaluate("take(x, i)", x=np.arange(10.0), i=indices, overflow=mode)


def test_an_index_that_where_discards_is_harmless():
    got = evaluate("where(i < 2, take(x, i), 0)", x=np.float32([5, 6]), i=np.int64([1, 2**60, 0]))
    assert_same(got, [6, 0, 5], np.float32)


def test_isin():
    rng = seeded()
    x, some = rng.integers(0, 256, (40, 50), np.uint8), rng.integers(-9, 300, 100)
    calls = ["isin(x, [3])", "isin(x, (1, 2, 300, -1))", "isin(x, [2.5, 7.0])", "isin(x, some)"]
    floats = np.float32([0, -0.0, np.nan, 1.5])
    check(
        [*calls, "isin(f, [0, nan])", "isin(x, some, invert=True)"],
        {"x": x, "some": some, "f": floats},
    )


@each("bitorder", ["big", "little"])
@each("shape", [(0,), (5,), (3, 8), (9, 17), (2, 11, 3)])
def test_packbits_and_unpackbits(shape, bitorder):
    x = seeded(shape).integers(0, 256, shape, np.uint8)
    forms = ["packbits(greater(x, 99), {})", "packbits(bitwise_and(x, 6), {})", "unpackbits(x, {})"]
    axes = [None, *range(-1, len(shape))]
    check([f.format(f"axis={a}, bitorder='{bitorder}'") for f in forms for a in axes], {"x": x})


@each("density", [0, 0.001, 0.5, 1])
@each("threads", [1, 7])
def test_extract_keeps_c_order(density, threads):
    rng = seeded(density)
    x, mask = np.asfortranarray(rng.normal(size=(700, 500))), rng.random((700, 500)) < density
    calls = ["extract(mask, x)", "extract(mask, int8(x))", "extract(greater(x, 1), x)"]
    check(calls, {"x": x, "mask": mask}, threads=threads)


BAD_SHAPES = """x + y; x[3]; x[0, 0, 0]; x[::0]; reshape(x, (5, -1)); reshape(x, (-1, -1))
    transpose(x, (0, 0)); broadcast_to(x, (3, 3)); repeat(x, -1); repeat(x, [1, 2], axis=0)
    concatenate([x, y]); stack([x, y]); take(x, 0.5); take(x, 0, axis=2); arange(0, 5, 0)
    unpackbits(x); packbits(x > 0, bitorder='middle'); extract(x > 0, x) + 1; max(x, 0)"""


@each("text", listed(BAD_SHAPES))
def test_bad_shapes_are_refused(text):
    with fails("graph", "culprit"):
        evaluate(f"culprit = {text}", x=np.ones((2, 3), np.int32), y=np.ones((3, 2), np.int32))


@pytest.mark.parametrize("colours", [2, 3, 4, 5])
def test_pixels_become_planes(colours):
    x = np.arange(3 * 37 * 41 * colours, dtype=np.uint16).reshape(3, 37, 41, colours)
    k = np.arange(1, colours + 1, dtype=np.float32)
    text = "a = transpose(float32(x[..., ::-1]) / k, (0, 3, 1, 2)); b = sum(a, axis=2) > a[:, :, 0]"
    want = (x[..., ::-1].astype(np.float32) / k).transpose(0, 3, 1, 2)
    got = evaluate(text, x=x, k=k)
    assert np.array_equal(got["a"], want)
    assert np.array_equal(got["b"], want.sum(axis=2) > want[:, :, 0])
    assert np.array_equal(evaluate(text.split(";")[0], x=x, k=k), want)


@pytest.mark.parametrize(
    "arguments",
    [
        (17 * 10**17, 17 * 10**17 + 5),
        (0, 2**62, 2**60),
        (0, 2**58 + 1, 2**57),
        (2**62, -2, -(2**61)),
    ],
)
def test_arange_is_exact_for_any_integers(arguments):
    assert evaluate(f"arange{arguments}").tolist() == list(range(*arguments))


@pytest.mark.parametrize(
    ("text", "index"),
    [
        ("concatenate([a, b + 1])", "[4]"),
        ("stack([a, b + 1], axis=0)", "[1, 1]"),
        ("stack([a, b + 1], axis=1)", "[1, 1]"),
        ("concatenate([a, b[:2] + 1, b + 2])", "[4]"),
    ],
)
def test_a_fault_in_a_piece_has_its_index_in_the_whole(text, index):
    with pytest.raises(Exception, match="overflows") as failure:
        evaluate(text, a=np.uint8([1, 2, 3]), b=np.uint8([1, 255, 3]))
    assert f"at index {index};" in str(failure.value)
