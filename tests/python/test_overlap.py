"""An output may be an input's very buffer; any other overlap is refused."""

import numpy as np

from compare import assert_same
from reference import value_of
from support import each, evaluate, fails, seeded

IN_PLACE = ["add(x, x)", "x[::-1]", "subtract(x, transpose(x))", "subtract(x, x[0])"]
IN_PLACE += ["subtract(x, max(x, axis=1, keepdims=True))", "concatenate([x[1:], x[:1]])"]
IN_PLACE += ["take(x, remainder(x, 4))"]


@each("text", IN_PLACE)
@each("n", [3, 600])
def test_the_result_is_as_if_the_buffer_were_not_shared(text, n):
    x = seeded(n).integers(-999, 999, (n, n))
    want = np.array(value_of(text, {"x": x}))
    evaluate(text, x=x, out=x)
    assert_same(x, want)


@each("n", [1, 513, 300001])
def test_outputs_may_swap_their_inputs(n):
    a, b = np.arange(n), -np.arange(n)
    evaluate("p = b + 1; q = a * 2; r = a - b", a=a, b=b, out={"p": a, "q": b})
    assert_same(a, 1 - np.arange(n))
    assert_same(b, 2 * np.arange(n))


def test_a_strided_view_in_place():
    x = np.arange(4000.0)
    evaluate("x * 0", x=x[::-2], out=x[::-2])
    assert_same(x, np.arange(4000.0) * (np.arange(4000) % 2 == 0))


def test_a_fault_in_place_names_the_operand_as_it_was():
    x = np.full(5000, 100, np.uint8)
    x[4321] = 213
    with fails("fault", "4321", "213"):
        evaluate("x + 100", x=x, out=x)


def test_a_warm_plan_still_checks_for_overlap():
    x = np.arange(100.0)
    evaluate("x + 1", x=x[1:], out=np.empty(99))
    for given, out in [(x[1:], x[:-1]), (x[:-1], x[1:]), (x[1:], x[:0:-1])]:
        with fails("usage", "overlap"):
            evaluate("x + 1", x=given, out=out)
    assert_same(x, np.arange(100.0))


def test_two_outputs_may_not_share_a_buffer():
    out = np.empty(9)
    with fails("usage", "overlap"):
        evaluate("p = x + 1; q = x + 2", x=np.ones(9), out={"p": out, "q": out})


def test_an_output_may_not_overlap_itself():
    with fails("usage", "overlap"):
        evaluate("x + 1", x=np.ones(9), out=np.lib.stride_tricks.as_strided(np.empty(1), [9], [0]))


def test_halves_of_one_array_do_not_overlap():
    x = np.arange(10.0)
    evaluate("-x", x=x[:5], out=x[5:])
    assert_same(x[5:], -np.arange(5.0))
