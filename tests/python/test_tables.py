"""Work on one byte is looked up in a table; the same work on a wider integer is not."""

import numpy as np
import pytest

import graphrun
from support import each, evaluate, fails

WORK = [
    "uint8(255 * (abs(float32(x)) / 255) ** 0.4545 + 0.5)",
    "float16(tanh(float32(x) / 50))",
    "10 * log10(float32(x)) + w",
    "sin(float64(x)) * exp(float64(x) / 99)",
    "sin(float32(x)) > cos(float32(x))",
    "exp(complex(0, float32(x))) * w",
    "sum(log1p(abs(float32(x))), axis=1)",
    "extract(sin(float32(x)) > 0, erf(float32(x) / 99))",
    "take(w, int32(abs(sin(float32(x))) * 100))",
    "take([1.5, 2.5, 4], x % 3) * w",
    "take(w, x) - take(w, x // 2)",
    "take(uint8([[1, 2, 3], [4, 5, 6]]), x & 1, axis=0)",
    "take(reshape(w[:1000], (500, 2)), x, axis=0) * 2",
    "take([7, 8, 9], uint8(w * 2 > x) + uint8(w > 0.5))",
    "arctan(float32(astype(x // 3 + int8(w * 9), x.dtype)))",
    "log(float32(x)) + log(float32(x[::-1]))",
]


@each("tier", ["off", "wait"])
@each("dtype", [np.uint8, np.int8])
@pytest.mark.parametrize("text", WORK)
def test_a_table_changes_no_bit(text, dtype, tier):
    rng = np.random.default_rng(1)
    x = rng.integers(0, 256, (7, 1001)).astype(dtype)
    others = {"w": rng.random(1001, np.float32)} if "w" in text else {}
    got, want = (
        graphrun.evaluate(text, x=x.astype(own), **others, backend="cpu", compile=tier)
        for own in (dtype, np.int16)
    )
    np.testing.assert_array_equal(got, want, strict=True)


def test_only_the_bytes_that_occur_can_fail():
    text = "uint8(float32(x) ** 1.1)"
    x = np.tile(np.uint8([0, 1, 154]), 1000)
    assert np.array_equal(graphrun.evaluate(text, x=x), np.tile([0, 1, 254], 1000))
    x[2345] = 155
    with fails("fault", "2345"):
        graphrun.evaluate(text, x=x)


def test_a_palette_is_read_afresh_and_its_length_is_checked():
    x = np.random.default_rng(2).integers(0, 12, (90, 100), np.uint8)
    palette = np.zeros((12, 3), np.uint8)
    for start in (0, 100):
        palette.flat = np.arange(start, start + 36)
        assert np.array_equal(evaluate("take(p, x, axis=0)", p=palette, x=x), palette[x])
    x[45, 67] = 12
    with fails("fault", "45, 67"):
        evaluate("take(p, x, axis=0)", p=palette, x=x)
