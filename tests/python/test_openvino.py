"""Models that the openvino package writes and runs. It is no oracle for edge cases, so the values
are finite and moderate; test_openvino_files.py has the rest."""

import sys
from pathlib import Path

import numpy as np
import pytest

import graphrun
from support import OPTIONS, each, seeded

# Importing the model converter would send a usage report. OpenVINO does without it.
sys.modules["openvino.tools.ovc"] = sys.modules["openvino_telemetry"] = None
ov = pytest.importorskip("openvino")
op = pytest.importorskip("openvino.opset16")
op1 = pytest.importorskip("openvino.opset1")

CORE = ov.Core()
HUGE = np.iinfo(np.int64).max


def floats(*shape, low=-4, high=4):
    return seeded(shape, low, high).uniform(low, high, shape).astype(np.float32)


def integers(*shape, low=-50, high=50):
    return seeded(shape, low, high).integers(low, high, shape, np.int32)


def f32(value):
    return op.constant(np.array(value, np.float32))


def i64(value):
    return op.constant(np.array(value, np.int64))


def assert_same_as_openvino(path, inputs):
    compiled = CORE.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    expected = compiled(list(inputs))
    graph = graphrun.load(path, **OPTIONS)
    got = graph.run({port.any_name: x for port, x in zip(compiled.inputs, inputs, strict=True)})
    assert list(got) == [port.any_name for port in compiled.outputs]
    for (name, mine), theirs in zip(got.items(), expected.values(), strict=True):
        assert (mine.dtype, mine.shape) == (theirs.dtype, theirs.shape), name
        np.testing.assert_allclose(mine, theirs, rtol=2e-5, atol=2e-5, err_msg=name)


@pytest.fixture
def check(tmp_path):
    """`build` makes a list of nodes from parameters that are dynamic in every dimension."""

    def run(build, *inputs, compress=False):
        parameters = [op.parameter([-1] * x.ndim, x.dtype) for x in inputs]
        ports = [port for node in build(*parameters) for port in node.outputs()]
        for i, port in enumerate(ports):
            port.tensor.set_names({f"{port.node.get_type_name()}/{i}:0"})
        ov.save_model(ov.Model(ports, parameters), tmp_path / "model.xml", compress)
        assert_same_as_openvino(tmp_path / "model.xml", inputs)

    return run


def calls(names, *operands):
    return [getattr(op, name)(*operands) for name in names.split()]


BINARY = """add subtract multiply mod floor_mod maximum minimum squared_difference
    equal not_equal less less_equal greater greater_equal"""


def test_binary_layers_on_floats(check):
    def build(a, b):
        chosen = op.select(op.less(a, b), a, b)
        return [*calls(BINARY + " divide", a, b), op.power(op.abs(a), b), chosen]

    check(build, floats(3, 1, 70), floats(5, 1, low=0.5))


def test_binary_layers_on_integers(check):
    def build(a, b):
        bits = "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"
        unary = calls("bitwise_not abs negative sign relu", a)
        return [*calls(f"{BINARY} {bits}", a, b), *unary, op.divide(op.abs(a), b)]

    check(build, integers(3, 70), integers(70, low=1, high=9))


def test_logical_layers(check):
    def build(a, b):
        binary = "logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor equal"
        reduced = calls("reduce_logical_and reduce_logical_or", a, i64([0]))
        return [*calls(binary, a, b), *calls("logical_not bitwise_not", a), *reduced]

    check(build, floats(3, 70) > 0, floats(70) > 0)


def test_unary_layers(check):
    def build(x, unit, large):
        return [
            *calls("abs negative floor ceiling exp erf sin cos sinh cosh tanh atan asinh sign", x),
            *calls("is_nan is_finite is_inf identity", x),
            *calls("asin acos atanh tan", unit),
            *calls("sqrt log acosh", large),
            op.round(x, "half_to_even"),
            op.round(op.floor(x) + f32(0.5), "half_away_from_zero"),
        ]

    check(build, floats(200), floats(200, low=-0.9, high=0.9), floats(200, low=1.1, high=90))


def test_activations(check):
    def build(x):
        return [
            *calls("relu sigmoid swish hsigmoid hswish softplus mish softsign", x),
            op.clamp(x, -1.5, 2),
            op.elu(x, 0.7),
            op.selu(x, f32([1.67]), f32([1.05])),
            op.gelu(x, "erf"),
            op.gelu(x, "tanh"),
            ov.opset2.gelu(x),
            op.swish(x, f32(1.7)),
            op.hard_sigmoid(x, f32(0.2), f32(0.5)),
            op.prelu(x, f32([0.1, 0.2, 0.3])),
            op.prelu(x, f32([0.25])),
            op.prelu(x, f32(floats(20, 1))),
            op.fake_quantize(x, f32(-2), f32([1, 2, 3]), f32(-1), f32(5), 16),
        ]

    check(build, floats(2, 3, 20, 3, low=-8, high=8))


def test_conversions(check):
    def build(x, n):
        converted = [op.convert(x, name) for name in ("f16", "f64", "i8", "i32", "i64", "boolean")]
        return [*converted, op.convert(n, "f32"), op.convert_like(x, n)]

    check(build, floats(100, low=-100, high=100), integers(100))


def test_reductions(check):
    names = "reduce_sum reduce_prod reduce_mean reduce_max reduce_min reduce_l1 reduce_l2"
    ways = [(1, False), ([0, -1], True), ([0, 1, 2], False)]
    check(
        lambda x: [node for axes, keep in ways for node in calls(names, x, i64(axes), keep)],
        floats(3, 4, 5, low=-1.5, high=1.5),
    )


def test_shape_layers(check):
    def build(x):
        return [
            op.reshape(x, i64([0, -1, 2]), True),
            op.reshape(x, i64([-1]), False),
            op.squeeze(x, i64([1])),
            op.unsqueeze(x, i64([0, -1])),
            op.transpose(x, i64([3, 0, 2, 1])),
            op.transpose(x, i64([])),
            op.broadcast(x, i64([2, 3, 5, 4, 6])),
            op.broadcast(x, i64([7, 1, 1]), broadcast_spec="BIDIRECTIONAL"),
            op.broadcast(x, i64([3, 9, 2, 4, 6]), i64([0, 2, 3, 4]), "EXPLICIT"),
            op.concat([x, x + x, x], -3),
            op.split(x, i64(-1), 3),
            op.variadic_split(x, i64(2), i64([1, -1, 1])),
            op.shape_of(x, "i32"),
            op1.shape_of(x),
        ]

    check(build, floats(3, 1, 4, 6))


def test_slices(check):
    bounds = [(1, HUGE, 1), (-1, -HUGE - 1, -2), (2, 2, 1), (-9, 3, 2), (9, 0, -1), (-9, -99, -1)]

    def build(x):
        ends, none = (i64([1, 0, -2]), i64([3, 0, 0]), i64([1, 1, -1])), [0, 0, 0]
        return [
            *(op.slice(x, i64([a]), i64([b]), i64([step]), i64([-2])) for a, b, step in bounds),
            op.slice(x, i64([1, 0]), i64([3, 4]), i64([1, 3])),
            op.strided_slice(x, *ends, [0, 1, 0], [0, 1, 1]),
            op.strided_slice(x, *ends, none, none, [0, 1, 0], none, none),
            op.strided_slice(x, *ends, none, none, none, [1, 1, 0], none),
            op.strided_slice(x, *ends, none, none, none, none, [0, 1, 0]),
        ]

    check(build, floats(4, 5, 3, 6))


def test_gather(check):
    def build(x, at):
        fixed = [-1, [2, 1, 0], [0, 2], [1, 1, 1], [0, 2, 1], [[0, 1], [2, 0]], [7, -7, 1]]
        return [
            *(op.gather(x, i64(indices), i64(1)) for indices in fixed),
            *(op.gather(x, at, i64(axis)) for axis in (0, 2, -1)),
            *(op.gather(x, at, i64(2), batch_dims) for batch_dims in (1, 2, -1)),
            op.gather(x, at, i64(1), 1),
        ]

    check(build, floats(2, 3, 4, 5), integers(2, 3, 6, low=-6, high=6))


@each("shape", [(2, 6, 4), (1, 10, 1), (0, 2, 3)])
def test_shape_subgraphs(check, shape):
    def build(x):
        sizes = op.shape_of(x)
        batch, half = op.gather(sizes, i64([0]), i64(0)), op.gather(sizes, i64([1]), i64(0)) / 2
        rest = op.reduce_prod(op.slice(sizes, i64([1]), i64([3]), i64([1])), i64(0), True)
        width = op.gather(sizes, i64(-1), i64(0))
        return [
            op.reshape(x, op.concat([batch, rest], 0), False),
            op.slice(x, i64([0]), half, i64([1]), i64([1])),
            op.broadcast(f32(2), op.select(op.equal(sizes, i64(1)), i64(3), sizes)),
            x / op.sqrt(op.convert(width, "f32")) + op.range(i64(0), width, i64(1), "f32"),
        ]

    check(build, floats(*shape))


def test_range(check):
    def build(x):
        return [
            op.range(i64(10), i64(-3), i64(-4), "i32"),
            op.range(f32(0.5), f32(3), f32(0.3), "f32"),
            op.range(f32(1.9), f32(9.5), f32(2.5), "i64"),
            op1.range(i64(2), op.squeeze(op.shape_of(x), i64(0)), i64(3)),
        ]

    check(build, floats(12))


@each("size", [3, 500])
def test_compressed_constants(check, size):
    check(lambda x: [x * f32(floats(size)) + f32(0.1)], floats(2, size), compress=True)


@each("name", ["i4", "u4"])
def test_four_bit_constants(check, name):
    low = -8 if name == "i4" else 0
    weights = op.constant(integers(7, 33, low=low, high=low + 16), getattr(ov.Type, name))
    check(lambda x: [op.convert(weights, "f32") * x], floats(7, 1))


def test_a_model_from_the_preprocessing_api(tmp_path):
    x = op.parameter([1, 3, 8, 10], np.float32, "image")
    steps = ov.preprocess.PrePostProcessor(ov.Model([op.relu(x)], [x]))
    steps.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    steps.input().model().set_layout(ov.Layout("NCHW"))
    steps.input().preprocess().convert_element_type().reverse_channels().mean([1, 2, 3]).scale(58)
    model = steps.build()
    model.output().tensor.set_names({"b,c", "a z"})
    ov.save_model(model, tmp_path / "model.xml")
    frame = integers(1, 8, 10, 3, low=0, high=256).astype(np.uint8)
    assert_same_as_openvino(tmp_path / "model.xml", [frame])


def test_the_sample():
    frames = integers(2, 5, 7, 3, low=0, high=256).astype(np.uint8)
    assert_same_as_openvino(Path(__file__).parents[2] / "samples/openvino/model.xml", [frames])


def test_version_10_names(tmp_path):
    x = op.parameter([4], np.float32)
    halves = op.split(x, i64(0), 2, name="halves")
    x.friendly_name = "a"
    x.output(0).tensor.set_names({"port"})
    model = ov.Model([*halves.outputs(), op.relu(x, name="A relu").output(0)], [x])
    ov.serialize(model, tmp_path / "model.xml", tmp_path / "model.bin")
    text = (tmp_path / "model.xml").read_text().replace('version="11"', 'version="10"')
    (tmp_path / "model.xml").write_text(text)
    assert_same_as_openvino(tmp_path / "model.xml", [floats(4)])
