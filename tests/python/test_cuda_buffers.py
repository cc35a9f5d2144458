"""Buffers that live on a CUDA device: a real one, or with --cuda-double the double's."""

import ctypes
import sys
from os import environ

import numpy as np
import pytest

import graphrun
from compare import assert_same
from cuda_support import LikeTorch, OnDevice, driver, fetch, new_stream, pinned_copy, tensor_in
from support import BFLOAT16, each, fails, random_values, seeded

pytestmark = pytest.mark.skipif(not driver(), reason="no CUDA device")

evaluate = graphrun.evaluate  # with no backend named, the data decides

A, B = (random_values(seeded(name), np.dtype("float32"), (37, 300)) for name in "ab")


def test_new_outputs_stay_on_the_device():
    results = evaluate("total = a + b; less = a < b", a=OnDevice(A), b=OnDevice(B))
    assert repr(results["total"]) == "<graphrun.DeviceArray float32 (37, 300) on cuda:0>"
    assert (results["less"].dtype, results["less"].shape) == ("bool", A.shape)
    assert_same(fetch(results["total"]), A + B)
    assert_same(fetch(results["less"]), A < B)


def test_the_data_pulls_its_stage_to_the_device():
    graph = graphrun.parse('<graph><input name="a"/><output name="b" expr="-a"/></graph>')
    assert [stage["backend"] for stage in graph.plan({"a": OnDevice(A)})] == ["cuda"]
    assert [stage["backend"] for stage in graph.plan({"a": A})] == ["cpu"]


def test_results_feed_other_runs_and_come_home_through_out():
    half = evaluate("bfloat16(a)", a=OnDevice(A))
    out = evaluate("float32(half) * b", half=half, b=B, out=np.empty_like(A))
    assert_same(out, A.astype(BFLOAT16).astype(np.float32) * B)
    assert_same(evaluate("-b", b=B, out=OnDevice(A)).fetch(), -B)


VIEWS = {
    "one past alignment": lambda x: x.reshape(-1)[1:],
    "odd rows": lambda x: x[:, :299],
    "transposed": lambda x: x.T,
    "stepped backwards": lambda x: x[::2, ::-3],
    "rank 0": lambda x: x[3, 4, ...],
    "empty": lambda x: x[:0],
}


@each("name", VIEWS)
def test_views_are_read_and_written_in_place(name):
    view, out = VIEWS[name], OnDevice(np.zeros_like(A), VIEWS[name])
    assert evaluate("a - b", a=OnDevice(A, view), b=OnDevice(B, view), out=out) is out
    view(want := np.zeros_like(A))[...] = view(A - B)
    out.fetch()
    assert_same(out.whole, want)
    assert_same(fetch(evaluate("a - b", a=OnDevice(A, view), b=OnDevice(B, view))), view(A - B))


def test_an_output_may_be_its_input():
    x = OnDevice(A)
    assert_same(evaluate("x[::-1] + x", x=x, out=x).fetch(), A[::-1] + A)


def test_an_output_may_be_its_input_beside_a_transposed_one():
    x, y = OnDevice(A[:, :299].repeat(2, axis=0)), B[:, :299].repeat(2, axis=0)
    want = x.whole - y
    assert_same(evaluate("x - transpose(t)", x=x, t=OnDevice(y.T), out=x).fetch(), want)


def test_reductions_gathers_and_extracts():
    x = seeded().integers(-1000, 1000, (37, 300))
    on_device, at = OnDevice(x), np.array([5, 0, -1])
    assert_same(fetch(evaluate("max(x, axis=0)", x=on_device)), x.max(axis=0))
    assert_same(fetch(evaluate("take(x, at, axis=1)", x=on_device, at=at)), x[:, at])
    assert_same(fetch(evaluate("extract(x > 0, x)", x=on_device)), x[x > 0])


# The outputs, their number of stages, and what NumPy gives. The sums of small integers are exact.
EPILOGUES = {
    "rounding": (["sum(x, axis=1)"], 1, lambda x: [x.sum(1)]),
    "two results": (
        ["sqrt(max(x, axis=0))", "-max(x, axis=0)"],
        1,
        lambda x: [np.sqrt(x.max(0)), -x.max(0)],
    ),
    "two totals": (
        ["complex(sum(x, axis=1), min(x, axis=1))"],
        1,
        lambda x: [x.sum(1) + 1j * x.min(1)],
    ),
    "beside a map": (["x * 2", "sum(x * 2, axis=1)"], 1, lambda x: [x * 2, 2 * x.sum(1)]),
    "then broadcast": (["x - max(x, axis=0)"], 2, lambda x: [x - x.max(0)]),
    "reversed": (["sum(x, axis=1)[::-1]"], 2, lambda x: [x.sum(1)[::-1]]),
    "with an input": (["sum(x, axis=1) + x[:, 0]"], 2, lambda x: [x.sum(1) + x[:, 0]]),
    "used twice": (["max(x, axis=0)", "x - max(x, axis=0)"], 3, lambda x: [x.max(0), x - x.max(0)]),
}


@each("name", EPILOGUES)
def test_what_only_finishes_a_fold_takes_no_stage_of_its_own(name):
    expressions, stages, reference = EPILOGUES[name]
    outputs = "".join(f'<output name="y{i}" expr="{e}"/>' for i, e in enumerate(expressions))
    graph = graphrun.parse(f'<graph><input name="x"/>{outputs}</graph>')
    x = seeded().integers(1, 100, (37, 200)).astype(np.float32)
    assert len(graph.plan({"x": OnDevice(x)})) == stages
    for got, want in zip(graph.run({"x": OnDevice(x)}).values(), reference(x), strict=True):
        assert_same(fetch(got), want)


def test_a_fault_is_explained_from_the_device():
    x = np.ones(5000, np.uint8)
    x[[4321, 4999]] = 200
    with fails("fault", "4321", "200"):
        evaluate("x + x", x=OnDevice(x))


def test_work_follows_what_the_stream_holds():
    stream, x, out = new_stream(), OnDevice(B), OnDevice(B)
    x.upload(pinned_copy(A), stream)
    evaluate("x * 2", x=x, out=out, cuda_stream=stream)
    assert_same(out.fetch(stream), A * 2)
    x.upload(pinned_copy(B), stream)
    assert_same(evaluate("x + a", x=x, a=A, out=np.empty_like(A), cuda_stream=stream), A + B)
    assert x.streams == [stream, stream]


def test_a_run_is_over_unless_its_caller_holds_the_stream_and_the_outputs():
    x, out, other = OnDevice(A), OnDevice(B), new_stream()
    assert_same(evaluate("x * 2", x=x, out=out).fetch(other), A * 2)
    assert x.streams == [1]
    assert_same(fetch(evaluate("x * 2", x=x, cuda_stream=other)), A * 2)
    with pytest.raises(TypeError, match="cuda_stream"):
        evaluate("x * 2", x=x, cuda_stream="default")


def test_a_pending_result_is_ready_for_whichever_stream_takes_it():
    doubled, other = evaluate("x * 2", x=OnDevice(A)), new_stream()
    assert_same(fetch(evaluate("x - sum(x * 0)", x=doubled), other), A * 2)
    pending, out = evaluate("x + 1", x=doubled), OnDevice(B)
    assert_same(evaluate("-x", x=pending, out=out, cuda_stream=other).fetch(other), -(A * 2 + 1))


def test_a_repeated_run_goes_in_the_stream_of_each_call():
    x, out = OnDevice(A), OnDevice(A)
    for values in B, A, B:
        x.upload(pinned_copy(values), stream := new_stream())
        assert_same(evaluate("x * 2", x=x, out=out, cuda_stream=stream).fetch(stream), values * 2)


def test_a_run_follows_the_current_stream_of_a_library_that_has_one(monkeypatch):
    x, out = LikeTorch(B), LikeTorch(B)
    monkeypatch.setattr(LikeTorch, "stream", stream := new_stream())
    x.upload(pinned_copy(A), stream)
    assert_same(evaluate("x * 2", x=x, out=out).fetch(stream), A * 2)
    assert_same(fetch(evaluate("x * 3", x=x)), A * 3)
    assert x.streams == out.streams == []
    evaluate("x * 2", x=x, out=out, cuda_stream=(other := new_stream()))
    assert x.streams == out.streams == [other]
    assert_same(out.fetch(other), A * 2)


def test_the_memory_of_a_dropped_result_serves_only_the_stream_that_may_still_use_it():
    x, b = evaluate("+x", x=OnDevice(A)), OnDevice(B)
    kept = [evaluate("-y", y=evaluate("x + k", x=x, k=k)) for k in range(40)]
    elsewhere = evaluate("x * 2", x=b, cuda_stream=new_stream())
    for k, result in enumerate(kept):
        assert_same(fetch(result), -(A + k))
    assert_same(fetch(elsewhere), B * 2)


def test_a_loop_that_drops_its_results_uses_the_same_memory_again():
    if not hasattr(driver(), "cuda_double_counts"):
        pytest.skip("only the double counts allocations")
    allocations = ctypes.c_int64.in_dll(driver(), "cuda_double_counts")
    x = evaluate("+x", x=OnDevice(A))
    evaluate("x * 2", x=x)
    before = allocations.value
    for _ in range(50):
        evaluate("x * 2", x=x)
    assert allocations.value == before
    assert_same(fetch(evaluate("x * 3", x=x)), A * 3)


def test_an_export_holds_its_array_until_it_is_dropped():
    result = evaluate("x * 2", x=OnDevice(A))
    before = sys.getrefcount(result)
    capsules = [result.__dlpack__(), result.__dlpack__(max_version=(1, 1), dl_device=(2, 0))]
    assert tensor_in(capsules[0]).data == tensor_in(capsules[1]).data
    assert sys.getrefcount(result) == before + 2
    del capsules
    assert sys.getrefcount(result) == before
    for wish in {"copy": True}, {"dl_device": (1, 0)}:
        with pytest.raises(BufferError):
            result.__dlpack__(**wish)


def test_what_a_device_cannot_do_is_refused():
    crooked = OnDevice(np.zeros(41, np.uint8), lambda x: x[1:].view(np.float32))
    with fails("usage", "multiples of 4"):
        evaluate("x", x=crooked)
    with fails("backend", "cuda|CUDA"):
        evaluate("x * 2", x=OnDevice(A), backend="cpu")
    result = evaluate("-x", x=OnDevice(A.ravel()))
    with fails("usage", "cannot be sliced"):
        evaluate("extract(x > 0, x)", x=OnDevice(A), out=result)
    with pytest.raises(TypeError, match="not on the host"):
        np.asarray(result)


@pytest.fixture
def torch():
    if hasattr(driver(), "cuda_double_counts"):
        pytest.skip("needs a real device")
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("PyTorch finds no device")
    return torch


def test_torch_on_a_stream_that_is_named(torch):
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        x = torch.arange(1 << 22, device="cuda").cumsum(0)
        out = evaluate("x + 1", x=x, out=torch.empty_like(x), cuda_stream=stream.cuda_stream)
        assert torch.equal(out, x + 1)
        assert torch.equal(torch.from_dlpack(evaluate("x + 1", x=x)), x + 1)


@each("own_stream", [False, True])
def test_a_run_takes_its_place_in_torchs_current_stream(torch, own_stream):
    x, out = torch.zeros(2, 1 << 20, device="cuda")
    evaluate("x * 2", x=x, out=out)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream() if own_stream else None):
        torch.cuda._sleep(10**8)
        evaluate("x * 2", x=x.add_(1), out=out)
        assert out.eq(2).all()
        torch.cuda._sleep(10**8)
        result = evaluate("x * 2", x=x.add_(1))
    with torch.cuda.stream(torch.cuda.Stream()):
        assert torch.from_dlpack(result).eq(4).all()


@each("name", ["cupy", "jax.numpy"])
def test_other_libraries(torch, name):
    environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    library = pytest.importorskip(name)
    result = library.from_dlpack(
        evaluate("a - sum(b)", a=library.asarray(A), b=library.ones(5, "float32"))
    )
    assert_same(np.array(result.tolist(), A.dtype), A - 5)
