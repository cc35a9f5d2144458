"""Valid regions and nodata."""

import numpy as np

from compare import assert_same
from support import (
    FLOATS,
    INTEGERS,
    LENGTHS,
    each,
    evaluate,
    evaluate_all,
    fails,
    limits,
    parse,
    seeded,
)

nan = np.nan
HOLES = np.int16([[1, -9, 3], [-9, -9, -9], [4, 5, 6]])


def holed(text, **options):
    return evaluate(text, x=HOLES, nodata={"x": -9} | options.pop("nodata", {}), **options)


@each("dtype", INTEGERS + FLOATS)
def test_nodata_goes_through_arithmetic(dtype):
    marker = limits(dtype)[1] if dtype in INTEGERS else -9999.1
    x = np.array([1, marker, 3], dtype)
    got = evaluate_all(["x + 1", "x > 0", "is_valid(x)"], x=x, nodata={"x": marker})
    assert_same(got[0], [2, marker if dtype in INTEGERS else nan, 4], dtype)
    assert_same(got[1], [True, False, True])
    assert_same(got[2], [True, False, True])


def test_nan_matches_nan():
    x = np.float32([1, nan, 3])
    assert_same(evaluate("sum(x)", x=x, nodata={"x": nan}), 4, np.float32)
    assert_same(evaluate("sum(x)", x=x), nan, np.float32)


@each("n", LENGTHS)
def test_a_result_is_invalid_where_any_operand_is(n):
    a, b = seeded(n).integers(0, 5, (2, n), np.uint16)
    got = evaluate("float32(a) - float32(b)", a=a, b=b, nodata={"a": 0, "b": 4})
    assert_same(got, np.where((a == 0) | (b == 4), nan, a - b.astype(float)), np.float32)


def test_regions_intersect():
    graph = parse("""<input name="a" valid="1:-1, 2:"/> <input name="b" valid=":-3"/>
        <output name="sum" expr="a + b"/> <output name="shifted" expr="a[1:, ::2]"/>
        <output name="count" expr="sum(is_valid(a + b))"/>""")
    a, b = seeded().normal(size=(70, 300)), seeded().normal(size=300)
    masked_a, masked_b = np.full_like(a, nan), np.full_like(b, nan)
    masked_a[1:-1, 2:], masked_b[:-3] = a[1:-1, 2:], b[:-3]
    results = graph.run({"a": a, "b": b})
    assert_same(results["sum"], masked_a + masked_b)
    assert_same(results["shifted"], masked_a[1:, ::2])
    assert_same(results["count"], 68 * 295)


def test_where_takes_the_validity_of_its_condition_and_of_the_side_it_chooses():
    c, a, b = np.float32([[1, 1, 0, 0, -1], [5, -1, -1, 5, 5], [-1, 7, 7, -1, 7]])
    got = evaluate("where(c > 0, a, b)", c=c, a=a, b=b, nodata=dict.fromkeys("cab", -1))
    assert_same(got, [5, nan, 7, nan, nan], np.float32)


def test_where_masks_and_fills():
    assert_same(holed("where(x > 3, x, nodata)"), np.where(HOLES > 3, HOLES, -9))
    assert_same(holed("where(is_valid(x), x, 0)"), np.maximum(HOLES, 0))


def test_validity_moves_with_its_element():
    floats = np.where(HOLES == -9, nan, HOLES)
    assert_same(holed("float64(transpose(x)[::-1])"), floats.T[::-1])
    assert_same(holed("float64(take(x, [1, 2, 4]))"), floats.take([1, 2, 4]))
    assert_same(holed("float64(concatenate([x[0], x[2]]))"), floats[::2].ravel())
    assert_same(holed("float64(repeat(x, 2, axis=1))"), floats.repeat(2, axis=1))


def test_reductions_skip_invalid_elements():
    by_row = {"sum": [4, nan, 15], "prod": [3, nan, 120], "mean": [2, nan, 5], "min": [1, nan, 4]}
    for reduction, want in by_row.items():
        assert_same(holed(f"float64({reduction}(x, axis=1))"), want, float)
    assert_same(holed("max(-x, axis=1)"), [-1, -9, -4], np.int16)
    assert_same(holed("all(x > 0, axis=1)"), [True, False, True])
    assert_same(holed("any(x < 0)"), False)
    assert_same(holed("mean(x, axis=0)"), [2.5, 5, 4.5])


def test_a_large_mean_counts_only_valid_elements():
    x = seeded().integers(0, 4, (600, 700), np.uint8)
    for axis in (0, 1, None):
        want = x.sum(axis) / np.count_nonzero(x, axis)
        assert_same(evaluate(f"mean(x, axis={axis})", x=x, nodata={"x": 0}), want)


def test_an_output_may_declare_its_nodata():
    assert_same(holed("y = int32(x)", nodata={"y": 0}), np.maximum(HOLES, 0), np.int32)
    assert_same(holed("y = float32(x)", nodata={"y": -1}), np.maximum(HOLES, -1), np.float32)


def test_an_integer_output_needs_a_nodata():
    with fails(("graph", "usage"), "nodata", "wide"):
        holed("wide = int32(x)")
    with fails(("graph", "usage"), "nodata"):
        holed("x + y", y=HOLES, nodata={"y": -1})


def test_a_valid_result_that_equals_nodata_is_a_fault():
    with fails("fault", "nodata", "-9"):
        holed("x - 10")


def test_an_invalid_element_cannot_fault():
    x = np.uint8([1, 255, 2])
    assert_same(evaluate("x + 1", x=x, nodata={"x": 255}), [2, 255, 3], np.uint8)
    assert_same(evaluate("6 // x", x=np.uint8([0, 3]), nodata={"x": 0}), [0, 2], np.uint8)


def test_the_option_overrides_or_removes_the_attribute():
    elements = '<input name="x" nodata="1"/><output name="y" expr="x * 2"/>'
    for nodata, want in [({}, [nan, 4]), ({"x": 2}, [2, nan]), ({"x": None}, [2, 4])]:
        assert_same(parse(elements, nodata=nodata).run({"x": np.array([1.0, 2])})["y"], want, float)


def test_nodata_for_an_unknown_name_is_refused():
    with fails("usage", "redd"):
        evaluate("red + 1", red=HOLES, nodata={"redd": 0})
