"""OpenCL beside the CPU: many windows, the CPU's bits, and graphs split between the two."""

import json
import subprocess

import numpy as np
import pytest

import graphrun
from compare import assert_same
from support import each, fails, random_values, run_python, scattered, seeded
from test_samples import COMMAND

# The smallest budget gives windows of about a megabyte.
IN_WINDOWS = {"backend": "opencl", "memory": 1, "threads": 3}
FLOAT32 = np.dtype("float32")


@pytest.fixture
def opencl():
    try:
        graphrun.parse('<graph><output name="y" expr="1"/></graph>', backend="opencl").plan()
    except graphrun.Error as error:
        if not any(cause in str(error) for cause in ("not built", "no driver", "no device")):
            raise
        pytest.skip(f"OpenCL is absent: {error}")


needs_opencl = pytest.mark.usefixtures("opencl")


def in_windows(expression, out=None, **inputs):
    """The result on OpenCL, from a first stage that surely has several windows."""
    declared = "".join(f'<input name="{name}"/>' for name in inputs)
    graph = graphrun.parse(
        f'<graph>{declared}<output name="y" expr="{expression}"/></graph>', **IN_WINDOWS
    )
    out = None if out is None else {"y": out}
    stages = graph.plan(inputs, out)
    assert stages[0]["backend"] == "opencl"
    assert max(stage["windows"] for stage in stages) > 1
    return graph.run(inputs, out)["y"]


@needs_opencl
@each("shape", [(1_000_003,), (70_001, 5), (1201, 777), (41, 300, 67)])
def test_float_sums_have_the_cpus_bits(shape):
    """The terms are such that any other order of additions would round differently."""
    x = random_values(seeded(shape), np.dtype("float64"), shape)
    for axis in {0, len(shape) - 1}:
        text = f"sum(x * x - 1, axis={axis})"
        want = graphrun.evaluate(text, x=x, backend="cpu")
        assert_same(in_windows(text, x=x), want)
        assert np.allclose(want, np.sum(x * x - 1, axis))


@needs_opencl
def test_one_stage_folds_twice_and_stores_elements():
    x = seeded().integers(-999, 999, (700, 901), np.int32)
    got = graphrun.evaluate("a = x * 3; b = max(x, axis=1); c = sum(x, axis=1)", x=x, **IN_WINDOWS)
    for name, want in {"a": x * 3, "b": x.max(axis=1), "c": x.sum(axis=1)}.items():
        assert_same(got[name], want)


@needs_opencl
def test_extract_keeps_the_order():
    z = random_values(seeded(), np.dtype("complex64"), (900, 1001))
    for mask in (z.real > 0, z.real > 500, z != z, z == z):
        assert_same(in_windows("extract(mask, z)", mask=mask, z=z), z[mask])


@needs_opencl
def test_broadcasts_views_records_and_indices():
    rng = seeded()
    image, gain = rng.integers(0, 256, (3, 400, 501, 3), np.uint8), rng.random((400, 501), FLOAT32)
    want = (image[:, ::-1, :, 0] * gain + image[..., 2]) * np.arange(501, dtype=FLOAT32)
    text = "(image[:, ::-1, :, 0] * gain + image[..., 2]) * float32(arange(501))"
    assert_same(in_windows(text, image=image, gain=gain), want)
    assert_same(in_windows(text, image=scattered(rng, image), gain=scattered(rng, gain)), want)


@needs_opencl
def test_division_by_constants():
    operands = {t: random_values(seeded(t), np.dtype(t), 3000) for t in ("u2", "i4", "u8")}
    text = "; ".join(f"q{name} = {name} // 7" for name in operands)
    got = graphrun.evaluate(text, **operands, backend="opencl")
    for name, x in operands.items():
        assert_same(got[f"q{name}"], x // 7)


@needs_opencl
def test_gathers():
    rng = seeded()
    table, rows = rng.random((5000, 90)), rng.integers(-5000, 5000, 7001)
    assert_same(in_windows("take(table, rows, axis=0)", table=table, rows=rows), table[rows])
    wide, columns = rng.random((40, 50_000)), rng.integers(0, 50_000, 30_000)
    assert_same(in_windows("take(wide, i, axis=1)", wide=wide, i=columns), wide[:, columns])


@needs_opencl
@each("order", "CF")
def test_the_lowest_fault_is_the_one_reported(order):
    x = np.ones((900, 1000), np.int32, order)
    x[417, 333] = x[417, 800] = x[418, 2] = x[899, 0] = 0
    with fails("fault", r"floor_divide\(417333, 0\)", r"\[417, 333\]"):
        in_windows("int32(reshape(arange(900000), (900, 1000))) // x", x=x)


@needs_opencl
def test_an_output_may_be_an_input():
    x = np.arange(1_000_000, dtype=np.int32)
    in_windows("x * 3", x=x, out=x)
    assert_same(x, 3 * np.arange(1_000_000), np.int32)
    in_windows("x[::-1]", x=x, out=x)
    assert_same(x, 3 * np.arange(1_000_000)[::-1], np.int32)


@needs_opencl
def test_files_are_streamed(tmp_path):
    x, bias = random_values(seeded(), FLOAT32, (800, 1003)), np.arange(1003, dtype=FLOAT32)
    files = {name: tmp_path / f"{name}.npy" for name in ("x", "bias", "y")}
    np.save(files["x"], np.asfortranarray(x))
    np.save(files["bias"], bias)
    in_windows("x + bias", x=files["x"], bias=files["bias"], out=files["y"])
    assert_same(np.load(files["y"]), x + bias)


@needs_opencl
def test_a_long_chain_is_cut_into_kernels():
    steps = 1100
    nodes = "".join(f'<node name="n{i + 1}" expr="n{i} * n{i} + x"/>' for i in range(steps))
    graph = graphrun.parse(
        f"""<graph overflow="wrap"><input name="x"/><node name="n0" expr="x"/>{nodes}
        <output name="n{steps}"/></graph>""",
        backend="opencl",
    )
    x = want = np.arange(300, dtype=np.uint32)
    for _ in range(steps):
        want = want * want + x
    assert len(graph.plan({"x": x})) > 1
    assert_same(graph.run({"x": x})[f"n{steps}"], want)


@needs_opencl
@each("first, second", [("opencl", "cpu"), ("cpu", "opencl")])
@each("order", "CF")
def test_windows_pass_from_one_backend_to_the_other(first, second, order):
    graph = graphrun.parse(
        f"""<graph><input name="x"/>
        <node name="a" expr="x * 3" backends="{first}"/>
        <node name="b" expr="a + x" backends="{second}"/>
        <output name="y" expr="b - a // x" backends="{first}"/></graph>""",
        memory=1,
        threads=3,
    )
    x = np.asarray(seeded().integers(1, 999, (1500, 1001), np.int32), order=order)
    assert [stage["backend"] for stage in graph.plan({"x": x})] == [first, second, first]
    for _ in range(3):
        x += 1
        assert_same(graph.run({"x": x})["y"], 4 * x - 3)
    x[1400, 5] = 2**30
    with fails("fault", r"multiply\(1073741824, 3\)", r"\[1400, 5\]"):
        graph.run({"x": x})


@needs_opencl
def test_a_split_graph_runs_on_fewer_threads_than_it_asks_for():
    script = """
        import graphrun, numpy as np
        graph = graphrun.parse('''<graph><input name="x"/>
            <node name="a" expr="x * 3" backends="opencl"/>
            <output name="y" expr="a + x" backends="cpu"/></graph>''', threads=3)
        x = np.arange(3_000_000, dtype=np.int32)
        print((graph.run({"x": x})["y"] == 4 * x).all())
    """
    assert run_python(script, OMP_THREAD_LIMIT="2") == "True"


SPLIT = """<graph><input name="x" file="x.npy"/>
    <node name="root" expr="sqrt(x) + 1" backends="opencl"/>
    <output name="y" expr="tanh({})" backends="cpu" file="y.npy"/>
    <output name="square" expr="root * root" backends="opencl" file="square.npy"/>
</graph>"""


def busy_at_once(trace, first_track, first_action, second_track, second_action):
    events = json.loads(trace.read_text())["traceEvents"]
    tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}

    def spans(track, action):
        chosen = [e for e in events if e["ph"] == "X" and action in e["name"]]
        return [(e["ts"], e["ts"] + e["dur"]) for e in chosen if tracks[e["tid"]].startswith(track)]

    first, second = spans(first_track, first_action), spans(second_track, second_action)
    return any(a < d and c < b for a, b in first for c, d in second)


@needs_opencl
@each("operand", ["x", "root"])
def test_a_graph_split_between_backends_keeps_both_busy(tmp_path, operand):
    x = np.linspace(0, 2, 12_000_000, dtype=FLOAT32)
    np.save(tmp_path / "x.npy", x)
    (tmp_path / "model.xml").write_text(SPLIT.format(operand))
    command = [COMMAND, "model.xml", "--threads", "2", "--trace", "trace.json"]

    def overlaps():
        subprocess.run(command, cwd=tmp_path, check=True)
        return busy_at_once(tmp_path / "trace.json", "worker", "compute", "opencl", "kernel")

    # The CPU may be done before a cold driver starts its first kernel; taking turns never overlaps.
    assert any(overlaps() for _ in range(10))
    values = {"x": x, "root": np.sqrt(x) + 1}
    assert np.allclose(np.load(tmp_path / "y.npy"), np.tanh(values[operand]))
    assert_same(np.load(tmp_path / "square.npy"), values["root"] ** 2)


def test_a_missing_driver_is_explained(tmp_path):
    script = """
        import graphrun
        print(graphrun.evaluate("x + 1", x=2, backend="opencl cpu"))
        try:
            graphrun.evaluate("x + 1", x=2, backend="opencl")
        except graphrun.Error as error:
            print(error.status, error)
    """
    no_drivers = {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    result, message = run_python(script, **no_drivers).splitlines()
    assert result == "3"
    assert message.startswith("backend")
    assert "opencl: no driver" in message or "opencl: not built" in message


def test_a_run_that_names_no_backend_loads_no_driver():
    script = """
        import graphrun, numpy as np
        graphrun.evaluate("sin(x) + 1", x=np.ones(1_000_000))
        print(any(name in open("/proc/self/maps").read() for name in ("libOpenCL", "libcuda")))
    """
    assert run_python(script) == "False"
