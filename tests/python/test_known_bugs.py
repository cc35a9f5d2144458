"""Cases that other tools once got wrong, each under the name of its public report."""

import os
import timeit

import numpy as np
import pytest

from compare import assert_same
from support import LENGTHS, each, evaluate, fails, parse, run_python

nan, inf = np.nan, np.inf
FAULT = None

# expression, type, a, b, and the result by overflow mode
VALUES = {
    "gdal#1848": ("(a - b) / 2", "uint16", [1], [2], {"error": FAULT}),
    "gdal#1848 cast": ("(float32(a) - b) / 2", "uint16", [1], [2], {"error": np.float32([-0.5])}),
    "openvino#35639": (
        *("a - b", "uint8", [5, 200], [10, 100]),
        {"error": FAULT, "wrap": [251, 100], "saturate": [0, 100]},
    ),
    "openvino#35823": ("a + b", "int64", [5 * 10**9], [3 * 10**9], {"error": [8 * 10**9]}),
    "numexpr#107": ("a % b", "int32", [-5, 0, 4], [0], {"error": FAULT, "wrap": [0]}),
    "numexpr#107 literal": ("a % 0", "int32", [-5, 0, 4], [0], {"error": FAULT, "wrap": [0]}),
    "pytorch#184406": ("a // b", "int32", [-(2**31)], [-1], {"error": FAULT, "wrap": [-(2**31)]}),
    "pytorch#143566": ("a << b", "int64", [1000], [64], {"error": [0]}),
    "onnxruntime#26997": (
        *("a // b", "int32", [8, -8, 7, -7], [-3, 3, -2, 2]),
        {"error": [-3, -3, -4, -4]},
    ),
    "halide#5773": ("a % b", "float32", [-1.25], [1], {"error": [0.75]}),
    "onnxruntime#21455": (
        *("minimum(a, b[:1])", "float32", [nan, 1, 20], [10]),
        {"error": [nan, 1, 10]},
    ),
    "pytorch#92043": ("a / b", "complex64", [0], [1e-36], {"error": [0]}),
    "jax#38632": ("a * b", "float32", [-inf], [1.4e-45], {"error": [-inf]}),
    "pytorch#195214": (
        *("a / b == 0.333251953125", "float16", [1], [3]),
        {"error": np.array([True])},
    ),
    "numexpr#93": ("a - a * 0.001", "float64", [1], [0], {"error": [0.999]}),
}


@each("report", VALUES)
def test_values(report):
    text, dtype, a, b, outcomes = VALUES[report]
    for n in LENGTHS:
        operands = {"a": np.resize(np.array(a, dtype), n), "b": np.resize(np.array(b, dtype), n)}
        for mode, want in outcomes.items():
            if want is FAULT:
                with fails("fault"):
                    evaluate(text, **operands, overflow=mode)
            else:
                want = np.resize(np.array(want, getattr(want, "dtype", dtype)), n)
                assert_same(evaluate(text, **operands, overflow=mode), want)


def test_gdal_1848_names_the_node_and_suggests_a_cast():
    with fails("fault", "half_gap", "cast|float32"):
        evaluate("half_gap = (a - b) / 2", a=np.uint16([1]), b=np.uint16([2]))


@each("n", LENGTHS)
def test_pytorch_195214_fused_or_not(n):
    a, b, c = (np.full(n, value, np.float16) for value in (1, 3, 0.333251953125))
    assert evaluate("a / b == c", a=a, b=b, c=c).all()
    assert evaluate("q == c", q=evaluate("a / b", a=a, b=b), c=c).all()


def test_cupy_8381_each_output_keeps_its_shape():
    a, b = np.arange(8.0).reshape(2, 2, 2), np.arange(4.0).reshape(2, 2)
    results = evaluate("p = 2 * a; q = 3 * b", a=a, b=b)
    assert_same(results["p"], 2 * a)
    assert_same(results["q"], 3 * b)


def test_hail_13751_a_scalar_plus_an_empty_array():
    for scalar in (1.0, np.float64(1)):
        assert_same(evaluate("s + x", s=scalar, x=np.empty((0, 2, 2))), np.empty((0, 2, 2)))


@each("n", LENGTHS)
def test_numexpr_93_in_place(n):
    x = np.ones(n)
    evaluate("x - x * 0.001", x=x, out=x)
    assert_same(x, np.full(n, 0.999))


@each("n", LENGTHS)
def test_numexpr_18_and_63_transposed_and_reversed_views(n):
    x = np.arange(3.0 * n).reshape(3, n)
    for view in (x.T, x[::-1, ::-1], x.T[::-2]):
        assert_same(evaluate("2 * x + 1", x=view), 2 * view.copy() + 1)


@each("n", LENGTHS)
def test_cupy_3652_big_endian(n):
    assert_same(evaluate("x", x=np.ones(n, ">f4")), np.ones(n, np.float32))


def test_onnxruntime_28385_a_cast_of_more_than_2_to_the_31_bytes():
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 6 * 2**30:
        pytest.skip("needs 6 GiB of memory")
    x, out = np.zeros(2**31 + 1, np.uint8), np.full(2**31 + 1, -1, np.int8)
    x[-1] = 7
    evaluate("int8(x)", x=x, out=out)
    assert (np.count_nonzero(out), out[-1]) == (1, 7)


def test_numexpr_33_run_fork_run():
    script = """
        import os, signal, numpy as np
        x = np.arange(2**22)
        run = lambda text: support.evaluate(text, x=x, threads=4)
        before = run("x * 3")
        if (child := os.fork()) == 0:
            signal.alarm(60)
            os._exit(not all((run(text) == before).all() for text in ("x * 3", "x + 2 * x")))
        print(os.waitpid(child, 0)[1], (run("x * 3") == 3 * x).all())
    """
    assert run_python(script) == "0 True"


def test_onnxruntime_10113_only_the_allowed_cpus_are_used():
    script = """
        import os, numpy as np
        allowed = os.sched_getaffinity(0)
        graph = support.parse('<input name="x"/><output name="y" expr="x + 1"/>')
        inputs = {"x": np.ones(2**23)}
        graph.run(inputs)
        threads = map(int, os.listdir("/proc/self/task"))
        confined = all(os.sched_getaffinity(thread) == allowed for thread in threads)
        print(graph.plan(inputs)[0]["threads"], confined)
    """
    cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cpus)})  # the child inherits it, as from taskset
    try:
        assert run_python(script) == "1 True"
    finally:
        os.sched_setaffinity(0, cpus)


@each("n", LENGTHS)
def test_gdal_12587_nodata_stays_nodata(n):
    x = np.resize(np.int16([1, -9999]), n)
    assert_same(evaluate("x + 1", x=x, nodata={"x": -9999}), np.resize(np.int16([2, -9999]), n))


def test_numexpr_47_a_column_is_as_fast_as_a_vector():
    graph = parse('<input name="x"/><output name="y" expr="x * 2 + 1"/>', threads=1)

    def seconds(shape):
        inputs, out = {"x": np.ones(shape, np.float32)}, np.empty(shape, np.float32)
        return min(timeit.repeat(lambda: graph.run(inputs, out), number=1, repeat=200))

    assert seconds((70001, 1)) < 3 * seconds((70001,))  # a loop for each row costs 30 times more
