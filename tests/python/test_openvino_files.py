"""OpenVINO IR against its specification and NumPy: edge cases, names, and files that are wrong."""

import json
import time

import mpmath
import numpy as np
import pytest
from numpy import float16, float32, inf, int8, int32, int64, nan, uint8

import graphrun
from command_line import ROOT, command
from ir import Net, element_type
from support import BFLOAT16, each, fails, seeded


def only(results):
    (value,) = results.values()
    return value


def compute(folder, kind, *operands, **attributes):
    """One layer. NumPy operands are inputs, and the others constants."""
    net, inputs, sources = Net(), {}, []
    for x in operands:
        if isinstance(x, np.ndarray | np.generic):
            inputs[name := f"in{len(inputs)}"] = np.asarray(x)
            x = net.parameter(name, element_type(x.dtype))
        sources.append(x)
    return only(net.result(net.layer(kind, *sources, **attributes)).load(folder).run(inputs))


def assert_same(got, want):
    np.testing.assert_array_equal(got, want, strict=True)


def pdpd(axis):
    return {"auto_broadcast": "PDPD", "auto_broadcast.auto_broadcast_axis": axis}


CUBE = np.arange(24, dtype=float32).reshape(2, 3, 4)
NOTHING = np.empty((2, 0), float32)
ODD = float32([nan, inf, -inf, 1])
LARGEST = np.finfo(float32).max
AWAY = {"mode": "half_away_from_zero"}
MASKS = {"begin_mask": "1", "end_mask": "", "new_axis_mask": "0, 1", "shrink_axis_mask": "1"}

EDGE_CASES = [
    ("Divide", [int32([-7, 7, 1]), int32([2, -2, 0])], {}, int32([-4, -4, 0])),
    ("Divide", [int32([-7, 7]), int32([2, -2])], {"m_pythondiv": "False"}, int32([-3, -3])),
    ("Divide", [int32(16777217), int32(1)], {}, int32(16777217)),
    ("Divide", [float32(7), float32(2)], {"m_pythondiv": "true"}, float32(3.5)),
    ("Power", [int32([3, 2, -1]), int32([19, -1, -1])], {}, int32([3**19, 0, -1])),
    ("Add", [uint8(200), uint8(100)], {}, uint8(44)),
    ("Add", [int64(2**40), 1], {}, int64(2**40 + 1)),
    ("Add", [np.float64(1), 1e-12], {}, np.float64(1 + 1e-12)),
    ("add", [CUBE, float32([[1], [2], [3]])], pdpd(1), CUBE + float32([[1], [2], [3]])),
    ("Add", [CUBE, CUBE[0]], pdpd(-1), CUBE + CUBE[0]),
    ("Add", [CUBE, float32([1, 2])], {"auto_broadcast": "pdpd"}, (CUBE.T + float32([1, 2])).T),
    ("Mod", [float32([1e10, -7, 1]), float32([3, 2, inf])], {}, float32([1, -1, 1])),
    ("FloorMod", [int8([-7, 7]), int8([2, -2])], {}, int8([1, -1])),
    ("Maximum", [float32([nan, 1]), float32([1, nan])], {}, float32([nan, nan])),
    ("Xor", [np.array([True, False]), True], {}, np.array([False, True])),
    ("BitwiseLeftShift", [int32(1), int32(33)], {}, int32(0)),
    ("LogicalNot", [float16([0, 2])], {}, float16([1, 0])),
    ("IsInf", [ODD], {"detect_negative": 0}, np.array([0, 1, 0, 0], bool)),
    ("IsInf", [ODD], {}, np.isinf(ODD)),
    ("Relu", [ODD], {}, float32([nan, inf, 0, 1])),
    ("Sigmoid", [float32([nan, 200, -200])], {}, float32([nan, 1, 0])),
    ("SoftPlus", [float32([nan, 200, -200, inf])], {}, float32([nan, 200, 0, inf])),
    ("Mish", [float32([nan, 200, -200, inf])], {}, float32([nan, 200, 0, inf])),
    ("Clamp", [ODD], {"min": "-inf", "max": 2}, float32([nan, 2, -inf, 1])),
    ("Clamp", [int8([-9, 9])], {"min": -1.5, "max": 2.5}, int8([-1, 2])),
    ("Clamp", [uint8([0, 255])], {"min": -1e300, "max": "inf"}, uint8([0, 255])),
    ("Sqrt", [int32([3, 2])], {}, int32([2, 1])),
    ("Round", [int64(2**62 + 1)], {}, int64(2**62 + 1)),
    ("Round", [float32([0.49999997, -2.5, inf])], AWAY, float32([0, -3, inf])),
    ("ErfInv", [float32([1, -1, 2, 0])], {}, float32([inf, -inf, nan, 0])),
    ("Convert", [int32([300, -1])], {"destination_type": "u8"}, uint8([44, 255])),
    ("FakeQuantize", [float32([1, 2]), *float32([1, 1, 5, 6])], {"levels": 2}, float32([5, 6])),
    ("ReduceSum", [uint8([200, 100]), 0], {}, uint8(44)),
    ("ReduceSum", [CUBE, [1, -2]], {}, CUBE.sum(1)),
    ("ReduceMean", [int64([[-3, -4], [2**61, 2**61 + 2]]), 1], {}, int64([-3, 2**61 + 1])),
    ("ReduceMean", [NOTHING, 1], {}, float32([0, 0])),
    ("ReduceProd", [NOTHING, 1], {}, float32([1, 1])),
    ("ReduceMax", [NOTHING, 1], {"keep_dims": "true"}, float32([[-LARGEST]] * 2)),
    ("ReduceMin", [NOTHING.astype(int8), 1], {}, int8([127, 127])),
    ("ReduceL1", [-CUBE, range(0)], {}, CUBE),
    ("ReduceL2", [int8([100, 50]), 0], {}, int8(111)),
    ("Reshape", [CUBE[:0], [0, -1]], {"special_zero": "true"}, CUBE.reshape(2, 12)[:0]),
    ("Squeeze", [CUBE[:1, :1]], {}, CUBE[0, 0]),
    ("Squeeze", [CUBE[:1, :1], [0, 2]], {}, CUBE[0, :1]),
    ("Unsqueeze", [CUBE, [0, 0]], {}, CUBE[None]),
    ("Slice", [ODD, [-9], [-(2**63)], [-1]], {}, ODD[:1]),
    ("StridedSlice", [CUBE, [1], [0]], {"begin_mask": "", "end_mask": "1,1"}, CUBE[1:]),
    ("StridedSlice", [CUBE, [1, 0, -1], [0, 0, 0], [1, 1, -1]], MASKS, CUBE[1, None, -1:0:-1]),
    ("Gather", [int8([5, 6]), int64([-1, 2, -3, 2**40]), 0], {}, int8([6, 0, 0, 0])),
    ("Gather", [np.array([True]), uint8([0, 255]), 0], {}, np.array([True, False])),
    ("Gather", [NOTHING, [0], 1], {}, float32([[0], [0]])),
    ("Range", [2**60, 2**60 + 3, 2], {"output_type": "i64"}, int64([2**60, 2**60 + 2])),
    ("Range", [5, 0, 1], {"output_type": "f32"}, float32([])),
]  # fmt: skip


@pytest.mark.parametrize("case", EDGE_CASES, ids=lambda case: case[0])
def test_edge_cases(tmp_path, case):
    kind, operands, attributes, want = case
    assert_same(compute(tmp_path, kind, *operands, **attributes), want)


@pytest.mark.parametrize("case", EDGE_CASES, ids=lambda case: case[0])
def test_folding_gives_what_a_run_does(tmp_path, case):
    kind, operands, attributes, want = case
    net = Net()
    net.result(net.layer(kind, *operands, **attributes))
    assert_same(only(net.load(tmp_path).run({})), want)


@pytest.mark.parametrize(("dtype", "tolerance"), [(float32, 1.2e-7), (np.float64, 2e-14)])
def test_inverse_erf(tmp_path, dtype, tolerance):
    tails = [1 - 2.0**-bits for bits in range(4, 25)] if dtype == float32 else []
    x = np.array([*np.linspace(-0.99, 0.99, 40), 1e-30, 1e-8, 1e-3, *tails], dtype)
    want = [float(mpmath.erfinv(float(value))) for value in x]
    np.testing.assert_allclose(compute(tmp_path, "ErfInv", x), want, rtol=tolerance)


@each("dtype", [np.dtype(float16), BFLOAT16])
def test_a_layer_rounds_a_half_once(tmp_path, dtype):
    x = np.linspace(-9, 9, 500).astype(dtype)
    wide = x.astype(float32)
    assert_same(compute(tmp_path, "SoftSign", x), (wide / (1 + abs(wide))).astype(dtype))


def test_constants_are_unaligned_packed_or_odd_bools(tmp_path):
    net, weights = Net(), seeded().normal(size=1000)
    net.result(net.layer("Add", net.parameter(element_type="f64"), weights))
    nibbles = net.const(uint8([0x81, 0xF7, 0x0F]), element_type="i4", shape=5)
    net.result(net.layer("Convert", nibbles, destination_type="i32"))
    net.result(net.layer("LogicalNot", net.const(uint8([0, 1, 2] * 50), element_type="boolean")))
    total, unpacked, negated = net.load(tmp_path).run({"x": weights}).values()
    assert_same(total, 2 * weights)
    assert_same(unpacked, int32([1, -8, 7, -1, -1]))
    assert_same(negated, np.array([True, False, False] * 50))


def test_a_shape_may_come_from_large_constants(tmp_path):
    net = Net()
    ones = net.layer("Minimum", net.layer("Range", 0, 1001, 1, output_type="i64"), 1)
    joined = net.layer("Concat", ones, np.arange(100), axis=0)
    total = net.layer("ReduceSum", joined, 0, keep_dims="true")
    net.result(net.layer("Broadcast", net.parameter(), total))
    assert only(net.load(tmp_path).run({"x": float32([1])})).shape == (1000 + 4950,)


# ---- Names and dimensions ----


def test_names_stay_text_and_may_clash(tmp_path):
    net, odd = Net(), "a b/c:0 <&'\"> % é"
    pi = net.parameter("z,pi")
    net.result(net.layer("Gelu", pi, names="pi", approximation_mode="tanh"))
    doubled = net.layer("Add", pi, net.parameter("", name="unnamed"), name="pi", names=f"{odd},z")
    net.result(doubled).result(doubled).result(net.layer("Abs", pi, name="pi"))
    got = net.load(tmp_path).run({"pi": float32([-9]), "unnamed": float32([2])})
    assert {name: x[0] for name, x in got.items()} == {"pi": 0, odd: -7, f"{odd}#2": -7, "pi#3": 9}


def test_bounded_dimensions(tmp_path):
    net = Net()
    graph = net.result(net.parameter(shape="[?, -1, 2..4, ..2, 1.., 1]")).load(tmp_path)
    assert only(graph.run({"x": np.ones((0, 9, 4, 0, 9, 1), float32)})).size == 0
    for shape in [(1, 1, 1, 1, 1, 1), (1, 1, 5, 1, 1, 1), (1, 1, 2, 3, 1, 1), (1, 1, 2, 1, 1, 2)]:
        with fails("usage", "input 'x'", r"\(d0, d1, d2 in 2..4, d3 in 0..2, d4 in 1.., 1\)"):
            graph.run({"x": np.ones(shape, float32)})


# ---- Refusals ----


def test_other_layers_are_listed_at_once_unless_dead(tmp_path):
    net = Net()
    x = net.parameter()
    net.layer("Dead", net.const([1], element_type="nf4", offset=10**9))
    assert only(net.result(x).load(tmp_path).run({"x": float32([1])})) == 1
    net.layer("Assign", net.layer("MatMul", net.layer("MatMul", x, name="first")))
    net.result(net.layer("Mish", x, opset="opset3")).result(net.layer("Add", x, x, opset="mine"))
    listed = r"MatMul \(2, from line 6\), Assign \(line 8\), Mish of opset3 .*, Add of mine"
    with fails("graph", "model.xml:6: MatMul layer 'first'", listed):
        net.load(tmp_path)


WRONG_LAYERS = [
    ("Add", [CUBE], {}, r"1 input, but takes \(a b\)"),
    ("Add", [CUBE, CUBE], {"outputs": 2}, "2 outputs"),
    ("Add", [CUBE, 1], {}, "float32 and int64"),
    ("Add", [True, True], {}, "cannot be bool"),
    ("Add", [CUBE, CUBE.T], {}, "do not broadcast"),
    ("Add", [CUBE, CUBE[0]], {"auto_broadcast": "none"}, "differ"),
    ("Add", [CUBE, CUBE[0]], pdpd(2), "does not fit"),
    ("Add", [CUBE, CUBE], {"auto_broadcast": "torch"}, "'torch'"),
    ("PReLU", [CUBE[..., :1], ODD], {}, "does not fit"),
    ("Elu", [CUBE], {}, "'alpha'"),
    ("Elu", [CUBE], {"alpha": "1,5"}, "not a number"),
    ("Swish", [CUBE, CUBE], {}, "'beta' must be one number"),
    ("Clamp", [CUBE], {"min": 2, "max": 1}, "above its max"),
    ("FakeQuantize", [CUBE] * 5, {"levels": 1}, "2 levels"),
    ("Convert", [CUBE], {"destination_type": "f8e4m3"}, "'f8e4m3'"),
    ("Convert", [CUBE], {"destination_type": "u4"}, "'u4'"),
    ("Reshape", [CUBE, int64([24])], {"special_zero": 0}, "values of a Parameter"),
    ("Reshape", [CUBE, [5, -1]], {"special_zero": 0}, "cannot reshape"),
    ("Reshape", [CUBE, [1, 1, 1, 0]], {"special_zero": 1}, "no axis"),
    ("Reshape", [CUBE, [1] * 33], {"special_zero": 1}, "rank 32"),
    ("Unsqueeze", [CUBE, range(30)], {}, "rank 32"),
    ("Unsqueeze", [CUBE, [4, -1]], {}, "two ways"),
    ("Broadcast", [CUBE, [2, 3, 4]], {"mode": "explicit"}, "axes_mapping"),
    ("Broadcast", [CUBE, [2**40, 2**40, 1, 1, 1]], {"mode": "bidirectional"}, "cannot broadcast"),
    ("Slice", [CUBE, [0], [1], [0]], {}, "step cannot be 0"),
    ("Slice", [CUBE, [0], [1, 2], [1]], {}, "'stop' must hold 1"),
    ("Split", [CUBE, 1], {"num_splits": 2, "outputs": 2}, "equal parts"),
    ("Split", [CUBE, 0], {"num_splits": 2}, "2 parts"),
    ("VariadicSplit", [CUBE, 1, [1, 1]], {"outputs": 2}, "do not add up"),
    ("Gather", [CUBE, [0], 3], {}, "axis 3"),
    ("Gather", [CUBE, [[0]], 1], {"batch_dims": 1}, "batch_dims"),
    ("Range", [0, 1, 0], {"output_type": "i32"}, "step cannot be 0"),
]


@pytest.mark.parametrize("case", WRONG_LAYERS, ids=lambda case: case[0])
def test_wrong_layers(tmp_path, case):
    kind, operands, attributes, cause = case
    with fails("graph", rf"^[^:]*model.xml:\d+: {kind} layer 'it': ", cause):
        compute(tmp_path, kind, *operands, name="it", **attributes)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('version="11"', 'version="7"', ":1: .*version 7"),
        ('<layer id="1"', '<layer id="0"', ":3: id 0 is already taken by the layer on line 2"),
        ('type="Add" ', "", ":4: <layer> needs the attribute 'type'"),
        ('from-layer="1"', 'from-layer="9"', ":8: no layer has the id 9"),
        ('to-port="98"', 'to-port="5"', ":8: layer 'n2' has no input port 5"),
        ('to-port="98"', 'to-port="0"', ":8: another edge"),
        ('<edge from-layer="1"', '<gone from-layer="1"', ":4: Add layer 'n2': no edge"),
        ('from-layer="1"', 'from-layer="2"', ":4: Add layer 'n2': .*cycle"),
        ('"f32" shape="..."', '"string" shape="1"', ":2: Parameter layer 'n0': .*'string'"),
        ('"f32" shape="..."', '"u1" shape="1"', ":2: .*'u1'"),
        ('shape="..."', 'shape="4..2"', ":2: .*'4..2'"),
        ('shape="..."', 'shape="-2"', ":2: .*'-2'"),
        ('"f32" shape="2"', '"u4" shape="2"', ":4: .*'u4' only in a Const that feeds a Convert"),
        ('shape="2"', 'shape="3"', ":3: Const layer 'n1': .*needs 12"),
        ('shape="2"', 'shape="9999999999,9999999999"', ":3: .*no constant"),
        ('offset="1"', 'offset="2"', ":3: .*model.bin has only 9"),
        ('offset="1"', 'offset="-1"', ":3: .*offset '-1'"),
        ("</edges></net>", "", "bad XML"),
    ],
)
def test_wrong_files(tmp_path, old, new, message):
    net = Net()
    path = net.result(net.layer("Add", net.parameter(), float32([1, 2]))).save(tmp_path)
    assert old in net.text()
    path.write_text(net.text().replace(old, new))
    with fails(("graph", "file"), message):
        graphrun.load(path).run({"x": float32([1, 2])})


def test_constants_need_their_file(tmp_path):
    net = Net()
    path = net.result(net.const([1])).save(tmp_path)
    path.with_suffix(".bin").unlink()
    with fails("file", "model.xml:2: Const layer", "model.bin: cannot open"):
        graphrun.load(path)
    with fails("graph", "load the model by its path"):
        graphrun.parse(net.text())


def test_a_shape_that_takes_too_long_is_refused(tmp_path):
    net = Net()
    total = net.layer("ReduceMax", net.layer("Range", 0, 2**50, 1, output_type="i64"), 0)
    net.result(net.layer("Broadcast", 1, total))
    with fails("graph", r"over 2\^20 steps"):
        net.load(tmp_path).run({})


def test_a_long_chain_of_shapes_takes_little_time(tmp_path):
    net = Net()
    x, zeros = net.parameter(), net.const(np.zeros(100, int64))
    sizes = net.layer("Add", net.layer("ShapeOf", x), zeros)  # too large to be folded at once
    ends = [net.const([value]) for value in (0, 1, 1)]
    for _ in range(10_000):
        sizes = net.layer("Maximum", sizes, zeros)
        x = net.layer("Reshape", x, net.layer("Slice", sizes, *ends), special_zero=0)
    path = net.result(x).save(tmp_path)
    start = time.process_time()
    assert_same(only(graphrun.load(path).run({"x": ODD})), ODD)
    assert time.process_time() - start < 10


# ---- The command ----


def test_the_sample_through_the_command(tmp_path):
    model = ROOT / "samples/openvino/model.xml"
    assert 'input  frames dtype="uint8" shape="d0, d1, d2, 3"' in command("show", model)
    assert "(8, 3, 2, 5)" in command(model, "--random", "-pd0=8", "-pd1=2", "-pd2=5", remarks=1)
    (stage,) = json.loads(command("plan", model, "--json"))["stages"]
    assert "scaled" in stage["nodes"]

    frames = seeded().integers(0, 256, (2, 5, 7, 3), uint8)
    np.save(tmp_path / "in.npy", frames)
    command(model, f"-iframes={tmp_path}/in.npy", f"-otensor={tmp_path}/out.npy")
    centred = float32(frames[..., ::-1]) - float16([123.675, 116.28, 103.53])
    want = (centred / float32([58.395, 57.12, 57.375])).transpose(0, 3, 1, 2)
    assert_same(np.load(tmp_path / "out.npy"), want)


def test_files_are_bound_by_any_name_of_a_tensor(tmp_path):
    net = Net()
    path = net.result(net.layer("Negative", net.parameter("z\\,1,x"), names="a,y:0")).save(tmp_path)
    np.save(tmp_path / "in.npy", CUBE)
    command(path, f"-iz,1={tmp_path}/in.npy", f"-oy:0={tmp_path}/out.npy")
    assert_same(np.load(tmp_path / "out.npy"), -CUBE)


def test_random_inputs_suit_each_other_and_their_bounds(tmp_path):
    net = Net()
    image, mask = net.parameter("a", shape="1..2,3,?,?"), net.parameter("b", shape="?,1,?,?")
    path = net.result(net.layer("Multiply", image, mask)).save(tmp_path)
    assert "(2, 3, " in command(path, "--random", remarks=2)
