"""Reductions along rows of awkward widths, on both CPU tiers."""

import ctypes
import mmap

import numpy as np

import graphrun
from compare import assert_same
from support import each, fails, seeded

TIERS = ["off", "wait"]
WIDTHS = [5, 15, 17, 50, 63, 64, 65, 100, 1001]
LANES = 16


def at_the_end_of_memory(values):
    """A copy whose next byte cannot be read."""
    size = -(-values.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    fence = ctypes.c_void_p(pages.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(fence, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    copy = pages[size - values.nbytes : size].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def in_the_fixed_order(op, x):
    """Short rows go from left to right. Others go round the lanes, which then meet by halves."""
    x = x.astype(np.float64)
    lanes = LANES if x.shape[1] >= 64 else 1
    totals = np.stack([op.accumulate(x[:, lane::lanes], axis=1)[:, -1] for lane in range(lanes)])
    while len(totals) > 1:
        totals = op(*np.split(totals, 2))
    return totals[0]


def evaluate(text, tier, **operands):
    return graphrun.evaluate(text, **operands, compile=tier, backend="cpu")


@each("tier", TIERS)
@each("width", WIDTHS)
def test_floats_keep_their_order(width, tier):
    rng = seeded(width)
    x = at_the_end_of_memory(rng.uniform(0.5, 1.6, (203, width)))
    y = (x * 2.0 ** rng.integers(-40, 40, x.shape)).astype(np.float32)
    text = (
        "s = sum(x, axis=1); p = prod(x, axis=1); n = sum(float64(y), axis=1); m = max(y, axis=1)"
    )
    got = evaluate(text, tier, x=x, y=y)
    assert_same(got["s"], in_the_fixed_order(np.add, x))
    assert_same(got["p"], in_the_fixed_order(np.multiply, x))
    assert_same(got["n"], in_the_fixed_order(np.add, y))
    assert_same(got["m"], y.max(axis=1))


@each("tier", TIERS)
@each("dtype", ["uint8", "int16", "int64"])
def test_integers_count_once(dtype, tier):
    text = "s = sum(x, axis=1); p = prod(x | 1, axis=1); n = sum(x > 9, axis=1); m = min(x, axis=1)"
    for width in WIDTHS:
        x = at_the_end_of_memory(seeded(width).integers(1, 100, (203, width)).astype(dtype))
        got = evaluate(text, tier, x=x, overflow="wrap")
        want = [x.sum(1), (x | 1).prod(1), (x > 9).sum(1), x.min(1)]
        for result, same in zip(got.values(), want, strict=True):
            assert_same(result, same)
        assert_same(evaluate("max(x, axis=1)", tier, x=x), x.max(1))


@each("tier", TIERS)
def test_the_end_of_a_row_is_not_changed_twice_in_place(tier):
    x = np.ones((50, 1001), np.float32)
    out = {"y": x, "s": np.empty(50, np.float32)}
    evaluate("y = x * 3; s = sum(x * 3, axis=1)", tier, x=x, out=out)
    assert (x == 3).all() and (out["s"] == 3003).all()


@each("tier", TIERS)
def test_special_values_and_faults_count_once(tier):
    x = np.zeros((50, 1001), np.float32)
    x[7, 990], x[9, 1000] = -np.inf, -200
    want = np.where(np.isin(np.arange(50), [7, 9]), 1000, 1001)
    assert_same(evaluate("sum(exp(x), axis=1)", tier, x=x), want, np.float32)
    with fails("fault", r"7, 990"):
        evaluate("sum(int16(x), axis=1)", tier, x=x)
