"""graphrun under the suite's options, and data to feed it."""

import subprocess
import sys
import zlib
from contextlib import contextmanager
from os import environ
from pathlib import Path
from textwrap import dedent

import ml_dtypes
import numpy as np
import pytest

import graphrun

OPTIONS = {}  # from the command line

BOOL = np.dtype(bool)
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
INTEGERS = [np.dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
HALVES = [np.dtype("float16"), BFLOAT16]
FLOATS = [*HALVES, np.dtype("float32"), np.dtype("float64")]
COMPLEXES = [np.dtype("complex64"), np.dtype("complex128")]
REALS = [BOOL, *INTEGERS, *FLOATS]
DTYPES = [*REALS, *COMPLEXES]

# Around the sizes of vectors and blocks, and one that is split into windows.
LENGTHS = [1, 63, 64, 65, 255, 256, 257, 511, 512, 513, 1023, 1024, 1025, 4097, 70001]


def each(name, values):
    return pytest.mark.parametrize(name, list(values), ids=str)


def evaluate(text, **operands):
    return graphrun.evaluate(text, **OPTIONS | operands)


def evaluate_all(expressions, **operands):
    """The values of many expressions from one graph, which needs at most one compile."""
    results = evaluate("\n".join(f"out{i} = {e}" for i, e in enumerate(expressions)), **operands)
    return list(results.values()) if len(expressions) > 1 else [results]


def parse(elements, attributes="", **options):
    return graphrun.parse(f"<graph {attributes}>{elements}</graph>", **OPTIONS | options)


@contextmanager
def fails(status, *patterns):
    """Expects an error of that status, or of any in a tuple, that matches every pattern."""
    with pytest.raises(graphrun.Error) as caught:
        yield caught
    assert caught.value.status in np.atleast_1d(status), caught.value
    for pattern in patterns:
        caught.match(pattern)


def run_python(script, **environment):
    """What a new interpreter prints. It has `support`, with the suite's options."""
    start = f"import support; support.OPTIONS.update({OPTIONS!r})\n"
    done = subprocess.run(
        [sys.executable, "-c", start + dedent(script)],
        cwd=Path(__file__).parent,
        env=environ | environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def kind_of(dtype):
    """As graphrun.ops() names it."""
    if dtype in FLOATS:
        return "float"
    return {"b": "bool", "i": "integer", "u": "integer", "c": "complex"}[dtype.kind]


def part_of(dtype):
    return np.empty(0, dtype).real.dtype


def limits(dtype):
    return (0, 1) if dtype == BOOL else (np.iinfo(dtype).min, np.iinfo(dtype).max)


def complex_from(real, imag):
    """Unlike real + 1j * imag, keeps infinities and the signs of zeros."""
    real, imag = np.broadcast_arrays(real, imag)
    result = np.empty(real.shape, np.result_type(real, np.complex64))
    result.real, result.imag = real, imag
    return result


def seeded(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def integer_edges(dtype):
    low, high = limits(dtype)
    bits, root = 8 * dtype.itemsize, int(high**0.5)
    magnitudes = [0, 1, 2, 3, 7, bits - 1, bits, bits + 1, root, root + 1, 2**24 + 1, 2**53 + 1]
    magnitudes += [high // 2, high // 2 + 1, high - 1, high, high + 1]
    values = {sign * m for m in magnitudes for sign in (1, -1)}
    return np.array(sorted(v for v in values if low <= v <= high), dtype)


def float_edges(dtype):
    info = ml_dtypes.finfo(dtype)
    last_half = 2.0**info.nmant - 0.5
    magnitudes = [0, info.smallest_subnormal, info.tiny, info.eps, 0.1, 0.5, 1 - info.epsneg, 1]
    magnitudes += [1 + info.eps, 1.5, 2, 2.5, 3, np.pi, 100, last_half, info.max, np.inf]
    return np.array([s * float(m) for m in magnitudes for s in (1, -1)] + [np.nan]).astype(dtype)


def complex_edges(dtype):
    info = np.finfo(dtype)
    parts = [0, -0.0, info.smallest_subnormal, 1, -2.5, info.max, np.inf, -np.inf, np.nan]
    return complex_from(*all_pairs(*2 * [np.array(parts, part_of(dtype))]))


def edge_values(dtype):
    makers = {"float": float_edges, "complex": complex_edges}
    return makers.get(kind_of(dtype), integer_edges)(dtype)


def all_pairs(x, y):
    return np.repeat(x, len(y)), np.tile(y, len(x))


def random_values(rng, dtype, shape):
    """Integers of every bit length, and floats from about 1e-3 to 1e3."""
    if dtype in COMPLEXES:
        return complex_from(*(random_values(rng, part_of(dtype), shape) for _ in "ri"))
    if dtype in FLOATS:
        return np.asarray(rng.normal(size=shape) * 2.0 ** rng.integers(-9, 9, shape)).astype(dtype)
    values = rng.integers(*limits(dtype), shape, dtype, endpoint=True)
    if dtype == BOOL:
        return values
    return np.asarray(values >> rng.integers(0, 8 * dtype.itemsize, shape, dtype))


def random_bits(rng, dtype, count):
    """Floats of every exponent, since each bit pattern is as likely as any other."""
    if dtype == BOOL:
        return random_values(rng, dtype, count)
    values = rng.integers(0, 256, count * dtype.itemsize, np.uint8).view(dtype)
    with np.errstate(invalid="ignore"):
        return np.where(values == values, values, dtype.type(1))  # no signalling NaN


def sample_pairs(x_type, y_type, count=600):
    """Every pair of edge values, then random ones."""
    rng = seeded(x_type, y_type)
    edges = all_pairs(edge_values(x_type), edge_values(y_type))
    return [
        np.concatenate([edge, random_values(rng, dtype, count), random_bits(rng, dtype, count)])
        for edge, dtype in zip(edges, (x_type, y_type), strict=True)
    ]


def scattered(rng, array):
    """The same values with random strides, order of axes, alignment and byte order."""
    order = rng.permutation(array.ndim)
    steps = [int(step) for step in rng.choice([1, 1, 1, 2, -1, -3], array.ndim)]
    shape = [array.shape[axis] * abs(step) for axis, step in zip(order, steps, strict=True)]
    swapped = rng.random() < 0.2 and array.dtype != BFLOAT16
    dtype = array.dtype.newbyteorder() if swapped else array.dtype
    offset = int(rng.choice([0, 0, 1]))
    memory = np.full(offset + int(np.prod(shape)) * dtype.itemsize, 1, np.uint8)
    whole = np.ndarray(shape, dtype, memory, offset if array.size else 0)
    view = whole[(*(slice(None, None, step) for step in steps), ...)].transpose(np.argsort(order))
    view[...] = array
    return view
