"""Work on one byte is looked up in a table; the same work on a wider integer is not."""

import numpy as np
import pytest

import graphrun
from support import each, fails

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
