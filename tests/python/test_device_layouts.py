"""Operands large enough for a kernel's quick body, in each layout that it tells apart.

The CPU, which the rest of the suite holds to NumPy, gives the bits. On CUDA the operands also live
on the device, where no packing tidies their layout.
"""

import numpy as np
import pytest

import graphrun
from compare import assert_same
from cuda_kernels import is_collecting
from cuda_support import OnDevice, fetch
from support import OPTIONS, each, fails, random_values, seeded

pytestmark = pytest.mark.skipif(
    OPTIONS["backend"] in (None, "cpu") and not is_collecting(),
    reason="needs --backend with a device",
)


def whole(x):
    return x


def shifted(x):
    """Its first element is not aligned, which a plan cannot know."""
    return x[..., 1:]


# An expression, and its operands: a dtype, a shape and perhaps a view.
CASES = {
    "bytes and a tail": ("x ^ y", ("uint8", 70001), ("uint8", 70001)),
    "widening": ("float64(x) * 3", ("int16", 9001)),
    "unaligned": ("x + y", ("float32", 9002, shifted), ("float32", 9001)),
    "unaligned bytes": ("x ^ y[3:]", ("uint8", 12289, shifted), ("uint8", 12291)),
    "stencil of bytes": ("x[2:, 1:-15] ^ x[1:-1, 2:-14]", ("uint8", (66, 272))),
    "neighbours": ("x[1:] * conj(x[:-1])", ("complex64", 9001)),
    "stepped": ("x[::-2] ^ y", ("uint16", 18002), ("uint16", 9001)),
    "rows and columns": (
        "x * y + y[:40, None] + arange(256)",
        ("float32", (40, 256)),
        ("float32", 256),
    ),
    "odd rows": ("x * y", ("float16", (41, 257)), ("float16", 257)),
    "stencil": ("x[2:, 1:-1] + x[1:-1, 2:]", ("float32", (98, 130))),
    "wide stencil": ("x[2:, 1:-1] + x[1:-1, 2:]", ("float32", (9, 4200))),
    "colours": ("float32(x) - y", ("uint8", (70, 50, 3)), ("float32", 3)),
    "grey": ("x[:, 0] ^ x[:, 1] ^ x[:, 2]", ("uint8", (9001, 3))),
    "interleaved": ("stack([x, y, x], axis=1)", ("float32", 9001), ("float32", 9001)),
    "transposed": ("x + transpose(y)", ("float32", (100, 132)), ("float32", (132, 100))),
    "odd transposed": ("x ^ transpose(y)", ("uint8", (33, 7, 45)), ("uint8", (45, 7, 33))),
    "odd exchange": ("x + transpose(y)", ("float16", (131, 67)), ("float16", (67, 131))),
    "two exchanges": (
        "transpose(x, (0, 2, 1)) * transpose(y, (0, 2, 1))",
        ("int16", (2, 67, 65)),
        ("uint8", (2, 67, 65)),
    ),
    "complex exchange": ("x + transpose(y)", ("float32", (131, 67)), ("complex64", (67, 131))),
    "frames": ("x * y", ("uint8", (3, 1100, 1000)), ("float32", (1100, 1000))),
    "table": ("take(y, x & 63)", ("int32", 9001), ("float64", 64)),
    "fused extremes": ("maximum(abs(x), y)", ("int32", 9001), ("int32", 9001)),
    "greatest magnitude": ("max(-abs(x))", ("int32", 40000)),
    "narrow negation": ("sum(0 - y - x, axis=1)", ("int8", (40, 256)), ("int8", (40, 256))),
    "packed signs": ("uint16(int8(y - x))", ("uint16", 9001), ("uint16", 9001)),
    "sum": ("sum(x)", ("float32", 70001)),
    "sum of halves": ("sum(float64(x) * y)", ("float16", 70003), ("int8", 70004, shifted)),
    "complex means": ("mean(x, axis=1)", ("complex64", (41, 300))),
    "sums of rows": ("sum(x, axis=1)", ("float64", (41, 1000))),
    "sums of short rows": ("sum(x, axis=1)", ("float32", (1001, 12))),
    "sums of columns": ("sum(x, axis=0)", ("float32", (300, 100))),
    "sums of colours": ("sum(x, axis=0)", ("uint8", (9001, 3))),
    "odd count": ("sum(x > 9)", ("uint8", 70002, shifted)),
    "greatest": ("max(x)", ("float32", 40000)),
    "unaligned greatest": ("max(x, axis=1)", ("int8", (3, 4097), shifted)),
    "greatest of frames": ("max(x, axis=0)", ("uint8", (9, 512, 512))),
    "extract": ("extract(x > 0, y)", ("float32", 70001), ("complex64", 70001)),
    "extract from rows": ("extract(x > 0, x)", ("int16", (70, 301), shifted)),
    "ballot": ("packbits(x > y[0])", ("float32", 70001), ("float32", 1)),
    "little ballot": ("packbits(x < y, bitorder='little')", ("int64", 70000), ("int32", 70000)),
    "no ballot": ("packbits(x > 0) | packbits(x < -1)", ("float32", 70000)),
    "packed bytes": ("packbits(x)", ("bool", 70000)),
}


def check(expression, *operands, overflow="wrap"):
    rng = seeded(expression)
    arrays = [random_values(rng, np.dtype(dtype), shape) for dtype, shape, *_ in operands]
    views = [view[0] if view else whole for _, _, *view in operands]

    def evaluate(place, backend):
        given = dict(zip("xy", map(place, arrays, views), strict=False))
        return graphrun.evaluate(expression, **given, backend=backend, overflow=str(overflow))

    want = evaluate(lambda array, view: view(array), "cpu")
    assert_same(evaluate(lambda array, view: view(array), OPTIONS["backend"]), want)
    if OPTIONS["backend"] == "cuda":
        assert_same(fetch(evaluate(OnDevice, "cuda")), want)


@each("name", CASES)
def test_a_layout(name):
    check(*CASES[name])


def random_operand(rng, dtype, shape):
    """Dense more often than not, since that is what the quick body is for."""
    shape = [1 if rng.random() < 0.1 else size for size in shape]
    order = rng.permutation(len(shape)) if rng.random() < 0.3 else np.arange(len(shape))
    starts, steps = rng.choice([0, 0, 0, 1, 4], len(shape)), rng.choice([1] * 9 + [2], len(shape))
    slices = tuple(slice(start, None, step) for start, step in zip(starts, steps, strict=True))
    held = [int(starts[i] + shape[axis] * steps[i]) for i, axis in enumerate(order)]
    return dtype, held, lambda x: x[slices].transpose(np.argsort(order))


@each("seed", range(200))
def test_a_random_layout(seed):
    rng = seeded("layout", seed)
    shape = [int(rng.choice([2, 3, 8, 12, 33, 64, 100])) for _ in range(rng.integers(3))]
    size = int(rng.choice([9000, 70000, 1100000]) / np.prod(shape)) + 1
    shape.insert(rng.integers(len(shape) + 1), int(rng.choice([size, -(-size // 16) * 16])))
    axis = rng.choice([None, *range(len(shape))])
    forms = ["x + y"] * 3 + [f"{fold}(x + y, axis={axis})" for fold in ("sum", "max")]
    expression = str(rng.choice([*forms, "extract(x < y, x + y)", f"packbits(x < y, axis={axis})"]))
    dtypes = rng.choice(["uint8", "int16", "float16", "int32", "float32", "float64"], 2)
    check(expression, *(random_operand(rng, dtype, shape) for dtype in dtypes))


INTEGER_FORMS = """{a} + {b}; {a} - {b}; {a} * {b}; -{a}; ~{a}; abs({a}); {a} & {b}; {a} ^ {b};
    {a} | {n}; maximum({a}, {b}); minimum({a}, {b}); maximum({a}, {n}); minimum({a}, {n}); {a} + 1;
    0 - {a}; where({a} < {b}, {a}, {b}); where({a} > {n}, -1, 0) * {b}; sign({a}); {a} >> {s};
    {a} << {s}; {a} // {n}; {a} % {n}; {a} // {b}; {t}(float32({a}) / 3); {t}({a}); {t}({a});
    {t}({a} < {b}); bitwise_count({a}); get_bits({a}, {s}, 3, signed=True);
    set_bits({a}, {b}, {s}, 4)""".split(";")


@each("seed", range(200))
def test_a_chain_of_integer_operations(seed):
    """A compiler fuses and packs narrow integer instructions, and NVIDIA's has got that wrong."""
    rng = seeded("integers", seed)
    dtypes = ["int8", "uint8", "int16", "uint16", "int32", "int32", "uint32", "int64"]
    dtype, names, statements = rng.choice(dtypes), ["x", "y"], []
    for number in range(rng.integers(2, 9)):
        a, b, n, s = names[-1], rng.choice(names), rng.choice([1, 3, 7, 100]), rng.integers(8)
        form = rng.choice(INTEGER_FORMS).strip().format(a=a, b=b, n=n, s=s, t=rng.choice(dtypes))
        statements.append(f"_{number} = {form if rng.random() < 0.3 else f'{dtype}({form})'}")
        names.append(f"_{number}")
    last = rng.choice(["{}"] * 3 + ["max({}, axis=0)", "min({}, axis=1)", "sum({}, axis=1)"])
    statements.append(f"z = {last.format(names[-1])}")
    check(
        "; ".join(statements),
        (dtype, (40, 256)),
        (dtype, (40, 256)),
        overflow=rng.choice(["wrap", "saturate"]),
    )


@each("index", [0, 40000, 70000])
def test_a_fault_in_either_body_is_found(index):
    x = np.ones(70001, np.uint8)
    x[index] = 200
    with fails("fault", rf"\b{index}\b", "200"):
        graphrun.evaluate("x + x", x=OnDevice(x) if OPTIONS["backend"] == "cuda" else x, **OPTIONS)
