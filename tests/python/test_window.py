"""The option `window` computes a part of each output."""

import numpy as np
import pytest

from compare import assert_same
from support import each, evaluate, evaluate_all, fails, seeded

X = seeded().integers(-99, 99, (300, 700))
EXPRESSIONS = ["x * x[0]", "x[::-1] - sum(x, axis=0)", "arange(700) + arange(300)[:, None]"]


@pytest.mark.parametrize(
    "text",
    ["100:200, 0:512", "7:8", ":, -65:", "::3, 5::2", "250:, :1", "..., 1:3"],
)
def test_a_window_is_that_part_of_the_whole(text):
    slices, whole = eval(f"np.s_[{text}]"), evaluate_all(EXPRESSIONS, x=X)
    for window in (text, slices):
        for got, want in zip(evaluate_all(EXPRESSIONS, x=X, window=window), whole, strict=True):
            assert_same(got, want[slices])


def test_out_has_the_shape_of_the_window():
    out = np.zeros((2, 3), X.dtype)
    evaluate("x + 1", x=X, window=np.s_[np.int64(4) : 6, -3:], out=out)
    assert_same(out, X[4:6, -3:] + 1)


def test_a_fault_outside_the_window_is_harmless():
    x = np.int32([0, 2, 3])
    assert_same(evaluate("6 // x", x=x, window="1:"), [3, 2], np.int32)


@each("window", ["1:2, 1:2, 1:2", "a:b:c:d", "::0", "5:5", "250:301"])
def test_a_bad_window_is_refused(window):
    with fails(("usage", "graph"), "window"):
        evaluate("x + 1", x=X, window=window)
