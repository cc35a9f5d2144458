"""load(), parse(), Graph and evaluate()."""

import ast
import enum
import gc
import importlib.metadata
import pickle
import sys
import types
from pathlib import Path

import numpy as np
import pytest

import graphrun
from compare import assert_same
from support import OPTIONS, each, evaluate, fails, parse

BLEND = """<input name="left"/> <input name="right"/> <param name="weight" value="0.5"/>
    <node name="gap" expr="right - left"/>
    <output name="blend" expr="left + gap * weight"/> <output name="rises" expr="gap > 0"/>"""
LEFT, RIGHT = np.float32([0, 4, 8]), np.float32([4, 4, 0])
INPUTS = {"left": LEFT, "right": RIGHT}


def test_the_version_is_the_packages():
    assert graphrun.__version__ == importlib.metadata.version("graphrun")


def test_the_stubs_declare_every_public_name():
    folder = Path(graphrun.__file__).parent
    assert (folder / "py.typed").exists()
    body = ast.parse((folder / "_core.pyi").read_text()).body
    stubs = {n.name: n for n in body if isinstance(n, ast.FunctionDef | ast.ClassDef)}

    def public(names):
        return {name for name in names if not name.startswith("_")}

    assert public(stubs) == public(graphrun.__all__) == public(dir(graphrun._core))
    assert {method.name for method in stubs["Graph"].body} == public(dir(graphrun.Graph))


def test_ops_describes_each_operation():
    ops = {op["name"]: op for op in graphrun.ops()}
    assert ops["get_bits"]["parameters"] == "x, pos, len, signed=False"
    assert "pow" in ops["power"]["aliases"]
    assert ops["add"]["types"] == ("bool", "integer", "float", "complex")
    assert ops["add"]["group"] == ops["subtract"]["group"] != ops["sum"]["group"]


# ---- Graphs


def test_a_graph_lists_its_elements_in_order():
    graph = parse(BLEND, 'name="mix"')
    assert (graph.name, graph.inputs) == ("mix", ("left", "right"))
    assert (graph.outputs, graph.params) == (("blend", "rises"), ("weight",))
    assert "blend" in repr(graph)


def test_run_returns_every_output_in_order():
    results = parse(BLEND).run(INPUTS)
    assert list(results) == ["blend", "rises"]
    assert_same(results["blend"], [2, 4, 4], np.float32)
    assert_same(results["rises"], [True, False, False])


def test_out_is_written_and_returned():
    graph, blend = parse(BLEND), np.zeros(3, np.float32)
    results = graph.run(inputs=INPUTS, out={"blend": blend}, params=None)
    assert results["blend"] is blend
    assert_same(blend, [2, 4, 4], np.float32)
    assert_same(results["rises"], [True, False, False])


def test_each_run_returns_new_arrays():
    graph = parse(BLEND)
    assert not np.shares_memory(graph.run(INPUTS)["blend"], graph.run(INPUTS)["blend"])
    assert not np.shares_memory(evaluate("x", x=LEFT), LEFT)


def test_any_mapping_will_do():
    blend = np.zeros(3, np.float32)
    mappings = map(types.MappingProxyType, (INPUTS, {"blend": blend}, {"weight": 1}))
    parse(BLEND).run(*mappings)
    assert_same(blend, RIGHT)


def test_more_tensors_than_fit_on_the_stack():
    operands = {f"x{i}": np.full(3, i) for i in range(100)}
    results = evaluate(";".join(f"y{i} = x{i} + x{99 - i}" for i in range(100)), **operands)
    assert_same(np.array(list(results.values())), np.full((100, 3), 99))


def test_plan_lists_the_stages():
    x = np.ones((2000, 3000), np.float32)
    (stage,) = parse(BLEND).plan({"left": x, "right": x})
    assert stage["backend"] == (OPTIONS["backend"] or "cpu")
    assert set(stage["nodes"]) == {"gap", "blend", "rises"}
    assert (set(stage["reads"]), set(stage["writes"])) == ({"left", "right"}, {"blend", "rises"})
    assert np.prod(stage["shape"]) == x.size <= np.prod(stage["window"]) * stage["windows"]
    assert stage["reason"]
    assert stage["instructions"] > 0


def test_plan_needs_no_data_and_writes_nothing():
    out = np.zeros(3, np.float32)
    assert len(parse(BLEND).plan()) == len(parse(BLEND).plan(INPUTS, {"blend": out})) == 1
    assert not out.any()


def test_threads_reach_the_plan():
    inputs = dict.fromkeys(INPUTS, np.ones(2**23, np.float32))
    assert [parse(BLEND, threads=n).plan(inputs)[0]["threads"] for n in (1, 3)] == [1, 3]


def test_parse_takes_bytes():
    assert graphrun.parse(f"<graph>{BLEND}</graph>".encode()).inputs == ("left", "right")


# ---- Files


@pytest.fixture
def model(tmp_path):
    np.save(tmp_path / "x.npy", LEFT)
    elements = '<input name="x" file="x.npy"/><output name="y" expr="x + 1" file="y.npy"/>'
    (tmp_path / "model.xml").write_text(f"<graph>{elements}</graph>")
    return tmp_path / "model.xml"


@each("spell", [str, Path])
def test_an_input_left_out_comes_from_the_graphs_file(model, spell):
    graph = graphrun.load(spell(model), **OPTIONS)
    assert_same(graph.run()["y"], LEFT + 1)
    assert_same(graph.run({"x": RIGHT})["y"], RIGHT + 1)
    assert not model.with_name("y.npy").exists()


@each("spell", [str, Path])
def test_paths_stand_for_tensors(model, spell):
    source, target = spell(model.with_name("x.npy")), spell(model.with_name("z.npy"))
    assert evaluate("x * y", x=source, y=RIGHT, out=target) is target
    assert_same(np.load(target), LEFT * RIGHT)


def test_a_file_may_change_between_runs(model):
    graph = graphrun.load(model, **OPTIONS)
    graph.run()
    np.save(model.with_name("x.npy"), np.int8([[1, 2]]))
    assert_same(graph.run()["y"], [[2, 3]], np.int8)


def test_missing_files(tmp_path):
    with fails(("graph", "file"), "absent.xml"):
        graphrun.load(tmp_path / "absent.xml")
    with fails("file", "absent.npy"):
        evaluate("x + 1", x=tmp_path / "absent.npy")


# ---- Params and the cache of plans


class Level(enum.IntEnum):
    TWO = 2


@each("weight", [2, 2.0, "2", np.float64(2), np.int8(2), np.array(2.0), Level.TWO])
def test_a_param_is_any_number_and_behaves_as_a_literal(weight):
    results = parse(BLEND).run(INPUTS, params={"weight": weight})
    assert_same(results["blend"], [8, 4, -8], np.float32)


def test_params_that_compare_equal_are_told_apart():
    graph = parse('<param name="p"/><output name="y" expr="p"/>')
    values = [1, 1.0, True, 1 + 0j, 0.0, -0.0, np.nan, -np.inf, 0.1, 5e-324, -(2**63)]
    for value in 2 * [*values, complex(-0.0, np.inf), complex(0.0, np.inf)]:
        assert_same(graph.run(params={"p": value})["y"], value)


def test_a_param_may_change_inside_its_array():
    graph, weight = parse(BLEND), np.array(0.0)
    assert_same(graph.run(INPUTS, params={"weight": weight})["blend"], LEFT)
    weight[()] = 1
    assert_same(graph.run(INPUTS, params={"weight": weight})["blend"], RIGHT)


def test_plans_follow_types_and_shapes_beyond_the_size_of_the_cache():
    graph = parse('<input name="x"/><output name="y" expr="x + x"/>')
    shapes = [shape for n in range(20) for shape in [(n,), (n, 1), (1, n)]]
    for shape in shapes + shapes[::-1]:
        for dtype in ("int32", "float32"):
            x = np.arange(np.prod(shape), dtype=dtype).reshape(shape)
            assert_same(graph.run({"x": x})["y"], x + x)


# ---- evaluate()


def test_evaluate_gives_one_array_or_a_dict():
    assert_same(evaluate("_twice = 2 * x; y = _twice + 1", x=LEFT), 2 * LEFT + 1)
    results = evaluate("y = 2 * x\nz = y + 1", x=LEFT)
    assert list(results) == ["y", "z"]
    assert_same(results["z"], 2 * LEFT + 1)


def test_python_numbers_are_literals_and_numpy_scalars_are_typed():
    assert_same(evaluate("x * s", x=LEFT, s=0.1), LEFT * 0.1)
    assert_same(evaluate("x * s", x=LEFT, s=np.float64(0.1)), LEFT * np.float64(0.1))
    assert_same(evaluate("x * s", x=LEFT, s=2j), LEFT * 2j)
    assert_same(evaluate("x[:n]", x=LEFT, n=2), LEFT[:2])


def test_the_cache_of_graphs_tells_options_apart():
    x = np.uint8([200])
    for mode, want in 2 * [("wrap", 144), ("saturate", 255)]:
        assert_same(evaluate("x + x", x=x, overflow=mode), [want], np.uint8)
    for marker, want in [(4, 8), (8, 4)]:
        assert_same(evaluate("sum(x)", x=LEFT, nodata={"x": marker}), want, np.float32)


def test_more_expressions_than_the_cache_holds():
    for n in [*range(300), 0]:
        assert graphrun.evaluate(f"x + {n}", x=np.int64(1), compile="off") == n + 1


def test_keywords_need_not_be_interned():
    keywords = {"".join(["over", "flow"]): "wrap", "".join(["ou", "t"]): np.uint8([0])}
    assert evaluate("x + x", x=np.uint8([128]), **keywords) is keywords["out"]


def test_spare_operands_are_allowed_but_misspelt_options_are_not():
    assert_same(evaluate("x", x=LEFT, y=RIGHT, z=3), LEFT)
    with pytest.raises(TypeError, match="overflw"):
        evaluate("x", x=LEFT, overflw="wrap")


# ---- Errors


def test_an_error_has_a_status_and_can_be_pickled():
    with fails("graph", "sqrt") as caught:
        evaluate("sqr(x)", x=LEFT)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), copy.status, str(copy)) == (graphrun.Error, "graph", str(caught.value))


def test_broken_xml():
    with fails("graph"):
        graphrun.parse("<graph><input")


def test_an_unknown_name_is_answered_with_the_nearest():
    graph = parse(BLEND)
    with fails("usage", "rigth", "'right'"):
        graph.run({"left": LEFT, "rigth": RIGHT})
    with fails("usage", "blnd", "'blend'"):
        graph.run(INPUTS, out={"blnd": np.empty(3, np.float32)})
    with fails("usage", "wieght", "'weight'"):
        graph.run(INPUTS, params={"wieght": 1})


def test_a_missing_input():
    with fails("usage", "right"):
        parse(BLEND).run({"left": LEFT})


def test_declared_types_and_shapes_are_checked():
    graph = parse('<input name="x" dtype="float32" shape="n, n"/><output name="y" expr="x"/>')
    for x in (np.ones((2, 2)), np.ones((2, 3), np.float32)):
        with fails("usage", "'x'"):
            graph.run({"x": x})


@each("out", [np.zeros(3), np.zeros(4, np.float32), np.zeros((1, 3), np.float32)])
def test_out_must_have_the_exact_type_and_shape(out):
    with fails("usage", "blend"):
        parse(BLEND).run(INPUTS, out={"blend": out})


BAD_VALUES = {"threads": -1, "memory": -1, "compile": "soon", "overflow": "ignore"}
BAD_VALUES |= {"backend": "abacus", "window": "1:\0"}


@each("option", BAD_VALUES)
def test_bad_values_of_options(option):
    with fails("usage", option):
        evaluate("x", x=LEFT, **{option: BAD_VALUES[option]})


BAD_CALLS = """graphrun.Graph(); graphrun.load(); graphrun.load(3); graphrun.parse(None)
    graphrun.parse('', thread=1); graphrun.parse('', threads=1.5); graphrun.parse('', backend=1)
    graphrun.parse('', nodata=0); graphrun.parse('', window=3); graphrun.evaluate(3)
    graph.run([LEFT, RIGHT]); graph.run(INPUTS, None, None, None); graph.run(INPUTS, inputs=INPUTS)
    graph.run(INPUTS, output={}); graph.run(INPUTS, out=LEFT); graph.run({0: LEFT})
    graph.run(INPUTS, params={'weight': LEFT}); graph.run(INPUTS, params={0: 1})"""


@each("call", BAD_CALLS.replace("\n", ";").split(";"))
def test_arguments_of_the_wrong_kind(call):
    with pytest.raises(TypeError):
        eval(call.strip(), globals(), {"graph": parse(BLEND)})


def test_no_call_leaks():
    graph, x, out = parse(BLEND), LEFT.copy(), np.empty(3, np.float32)

    def calls(n):
        graph.run({"left": x, "right": [1, 2, 3]}, params={"weight": n + 0.5})
        graph.plan({"left": x, "right": x})
        evaluate("x + s", x=x, s=1j * n, window=np.s_[:2], nodata={"x": 0})
        evaluate("extract(x > 1, x)", x=x, out=out)
        with fails("usage"):
            graph.run({"left": x, "right": b"text"}, out={"blend": out})

    def blocks_after(count):
        for n in range(count):
            calls(n)
        gc.collect()
        return sys.getallocatedblocks(), sys.getrefcount(x), sys.getrefcount(out)

    blocks, *references = blocks_after(3000)  # fills Python's own caches
    later_blocks, *later_references = blocks_after(1000)
    assert later_blocks - blocks < 500
    assert later_references == references


def test_a_repeated_call_follows_whatever_has_changed():
    text, x, y = "x - y", np.uint8([1, 9]), np.uint8([2, 3])
    for _ in range(2):
        for mode, lowest in [("wrap", 255), ("saturate", 0)]:
            assert graphrun.evaluate(text, x=x, y=y, overflow=mode).tolist() == [lowest, 6]
        assert graphrun.evaluate(text, y=x, x=y, overflow=mode).tolist() == [1, 0]
        assert graphrun.evaluate(text, y=1, x=y, overflow=mode).dtype == np.uint8
    nodata = {"x": 1}
    for nodata["x"], want in [(1, [True, False]), (9, [False, True])]:
        assert np.isnan(graphrun.evaluate("x * 1.0", x=x, nodata=nodata)).tolist() == want
