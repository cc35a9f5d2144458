"""Bit fields, shifts and bit casts."""

import numpy as np

from compare import assert_same, check
from reference import bfe, bfi
from support import (
    DTYPES,
    INTEGERS,
    REALS,
    all_pairs,
    each,
    edge_values,
    evaluate,
    fails,
    random_bits,
    seeded,
)

# pos, len, bfe.u32 and bfe.s32 of 0xF0000A50, and bfi.b32 of 0xABCD into 0x11111111
PTX_VECTORS = [
    (4, 4, 0x00000005, 0x00000005, 0x111111D1),
    (4, 8, 0x000000A5, 0xFFFFFFA5, 0x11111CD1),
    (260, 8, 0x000000A5, 0xFFFFFFA5, 0x11111CD1),
    (4, 0, 0x00000000, 0x00000000, 0x11111111),
    (4, 256, 0x00000000, 0x00000000, 0x11111111),
    (24, 16, 0x000000F0, 0xFFFFFFF0, 0xCD111111),
    (32, 4, 0x00000000, 0xFFFFFFFF, 0x11111111),
    (0, 32, 0xF0000A50, 0xF0000A50, 0x0000ABCD),
    (0, 255, 0xF0000A50, 0xF0000A50, 0x0000ABCD),
]

FIELD_CALLS = ["get_bits(x, {}, {})", "get_bits(x, {}, {}, signed=True)", "set_bits(x, v, {}, {})"]


def test_the_model_follows_ptx():
    for pos, length, unsigned, signed, inserted in PTX_VECTORS:
        assert bfe(0xF0000A50, pos, length, False, 32) == unsigned
        assert bfe(0xF0000A50, pos, length, True, 32) == signed
        assert bfi(0x11111111, 0xABCD, pos, length, 32) == inserted


@each("dtype", INTEGERS)
def test_fields_placed_by_tensors(dtype):
    width, rng = 8 * dtype.itemsize, seeded(dtype)
    places = np.int32([0, 1, 3, width // 2, width - 1, width, width + 1, 200, 255, 256, 259, -1])
    pos, length = all_pairs(places, np.tile(places, 6))
    x, v = (random_bits(rng, dtype, len(pos)) for _ in "xv")
    calls = [call.format("p", "n") for call in FIELD_CALLS]
    calls += [call.format("uint8(p)", "int64(n)") for call in FIELD_CALLS]
    check(calls, {"x": x, "v": v, "p": pos, "n": length})


@each("dtype", INTEGERS)
def test_fields_placed_by_literals(dtype):
    width, x = 8 * dtype.itemsize, edge_values(dtype)
    fields = [(0, 0), (0, 1), (0, width), (3, 4), (width - 1, 1), (width - 3, 8), (width, 4)]
    fields += [(260, 3), (2, 256), (0, 255)]
    check([c.format(*field) for field in fields for c in FIELD_CALLS], {"x": x, "v": x[::-1]})


def test_the_result_has_the_type_of_x():
    x, v = np.uint8([0xFF, 0]), np.int64([-2, 0x1235])
    assert_same(evaluate("set_bits(x, v, 4, 4)", x=x, v=v), [0xEF, 0x50], np.uint8)


@each("dtype", INTEGERS[:4])
def test_shifts_by_a_negative_count_or_the_width_clear_the_value(dtype):
    width = 8 * dtype.itemsize
    x, n = np.array([[5], [-5]], dtype), np.array([-1, -width, width, width + 1, 127], dtype)
    assert_same(evaluate("x << n", x=x, n=n), np.zeros((2, 5)), dtype)
    assert_same(evaluate("x >> n", x=x, n=n), [5 * [0], 5 * [-1]], dtype)


def test_a_constant_shift_by_the_width_is_a_slip():
    with fails("graph", "uint8"):
        evaluate("x << 8", x=np.uint8([1]))


@each("source", REALS)
def test_bitcast_between_types_of_one_size(source):
    x = random_bits(seeded(source), source, 1000)
    check([f"bitcast(x, {target})" for target in DTYPES[1:]], {"x": x})


@each("name", ["float16", "bfloat16", "float32"])
def test_bitcast_keeps_the_payload_of_a_nan(name):
    bits = np.uint32([0x7F800001, 0xFFC12345]) if name == "float32" else np.uint16([0x7F81, 0xFC01])
    assert_same(evaluate(f"bitcast(x, {bits.dtype})", x=bits.view(name)), bits)
    assert_same(evaluate(f"bitcast(x, {name})", x=bits).view(bits.dtype), bits)
