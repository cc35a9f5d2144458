"""What may stand for a tensor: arrays of any layout, DLPack objects and scalars."""

import array
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from compare import assert_same
from support import BFLOAT16, DTYPES, each, evaluate, fails, parse, random_values, scattered, seeded

X = np.arange(12, dtype=np.float32).reshape(3, 4)


class Versioned:
    """Shows an array through DLPack alone."""

    def __init__(self, array, **fixed):
        self.array, self.fixed = array, fixed

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords, **self.fixed)


class Legacy(Versioned):
    def __dlpack__(self):
        return self.array.__dlpack__()


@each("dtype", DTYPES)
def test_any_strides_alignment_and_byte_order(dtype):
    rng = seeded(dtype)
    x = random_values(rng, dtype, (5, 3, 131))
    for _ in range(25):
        out = scattered(rng, np.zeros_like(x)).view(dtype)
        assert_same(evaluate("x", x=scattered(rng, x), out=out), x)


def test_fields_of_records_and_broadcast_views():
    records = np.zeros(1000, [("flag", "u1"), ("value", ">c8")])
    records["value"] = np.arange(1000) * (1 + 2j)
    ones = np.broadcast_to(np.float32(1), (2, 1000))
    assert_same(evaluate("v + ones", v=records["value"], ones=ones), records["value"] + ones)


def test_every_spelling_of_64_bits():
    assert_same(evaluate("a + b", a=np.ones(2, "q"), b=np.ones(2, "l")), [2, 2], np.int64)


@each("view", ["x.T", "x[::-2]", "x.view('>f8')", "Versioned(x.T)", "Legacy(x)", "memoryview(x)"])
def test_nothing_is_copied(view):
    given = eval(view, globals(), {"x": np.zeros((1000, 1000))})
    out = evaluate("x + 1", x=given)
    tracemalloc.start()
    evaluate("x + 1", x=given, out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.nbytes / 100


def test_sequences_buffers_and_subclasses():
    assert_same(evaluate("x + 1", x=[[1, 2]]), [[2, 3]])
    assert_same(evaluate("x + 1", x=array.array("h", [1, 2])), [2, 3], np.int16)
    assert_same(evaluate("x + 1", x=X.view(np.recarray)), X + 1)


def test_a_python_number_takes_the_declared_type():
    def run(dtype, x):
        return parse(f'<input name="x" {dtype}/><output name="y" expr="x"/>').run({"x": x})["y"]

    assert_same(run("", 0.1), 0.1)
    assert_same(run('dtype="float32"', 0.1), 0.1, np.float32)
    assert_same(run('dtype="uint8"', 200), 200, np.uint8)
    assert_same(run('dtype="bfloat16"', 2), 2, BFLOAT16)
    for misfit in (300, 0.5, np.int64(1)):
        with fails("usage", "'x'", "uint8"):
            run('dtype="uint8"', misfit)


@each("x", [None, b"bytes", np.array(["a"]), np.ones(2, np.longdouble), np.ones(2, "M8[s]")])
def test_other_dtypes_are_refused(x):
    with fails("usage", "'x'", "dtype"):
        evaluate("x", x=x)


def test_rank_33_is_refused():
    with fails("usage", "33", "32"):
        evaluate("x", x=np.ones(33 * [1]))


def test_a_mask_is_never_dropped():
    masked = np.ma.masked_less(X, 3)
    for x in (masked, [X, masked], np.ma.masked):
        with fails("usage", "mask", "nodata"):
            evaluate("x + 1", x=x)
    with fails("usage", "mask"):
        evaluate("x + 1", x=X, out=masked)


def test_out_must_be_writable_and_native():
    frozen = X.copy()
    frozen.flags.writeable = False
    for out in (frozen, Versioned(frozen), Legacy(X.copy())):
        with fails("usage", "read-only"):
            evaluate("x + 1", x=X, out=out)
    for out, cause in [(X.astype(">f4"), "byte order"), (Versioned(X, copy=True), "copy")]:
        with fails("usage", cause):
            evaluate("x + 1", x=X, out=out)
    with fails("usage", "list"):
        evaluate("x + 1", x=X, out=X.tolist())
    assert_same(evaluate("x + 1", x=frozen), X + 1)


def test_new_outputs_are_in_fortran_order_when_the_full_size_inputs_are():
    c, f = np.ones((4, 5)), np.ones((4, 5), order="F")
    for a, b in [(f, f), (f, c[0]), (f, c[:, :1]), (f[1:, ::2], c[0, 0])]:
        assert evaluate("a + b", a=a, b=b).flags.fnc
    for a, b in [(c, c), (f, c), (c, f[0]), (f[:, :1], f[:1])]:
        assert evaluate("a + b", a=a, b=b).flags.c_contiguous


def test_extract_is_trimmed():
    assert_same(evaluate("extract(x > 8, x)", x=X), [9, 10, 11], np.float32)
    out = np.zeros(12, np.float32)
    result = evaluate("extract(x > 8, x)", x=X, out=out)
    assert result.base is out
    assert_same(result, [9, 10, 11], np.float32)


def test_ml_dtypes_is_imported_only_for_bfloat16():
    script = """if True:
        import sys, numpy as np, graphrun
        graphrun.evaluate("float32(bfloat16(x))", x=np.ones(3))
        print("ml_dtypes" in sys.modules, graphrun.evaluate("bfloat16(x)", x=np.ones(3)).dtype)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False bfloat16\n"


# ---- DLPack


@each("dtype", [dtype for dtype in DTYPES if dtype != BFLOAT16])
def test_dlpack_in_and_out(dtype):
    x = random_values(seeded(dtype), dtype, (6, 70))
    for producer in (Versioned, Legacy):
        for view in (x, x.T, x[::-2, 5:], x[0, 0, ...], x[:0]):
            out = Versioned(np.zeros_like(view))
            assert evaluate("x", x=producer(view), out=out) is out
            assert_same(out.array, view)


@each("producer", [Versioned, Legacy])
def test_a_dlpack_tensor_is_released(producer):
    x = X.copy()
    references = sys.getrefcount(x)
    evaluate("x + 1", x=producer(x))
    assert sys.getrefcount(x) == references


def test_a_producer_that_gives_no_capsule():
    class Broken:
        def __dlpack__(self, **_):
            return 7

    with fails("usage", "capsule"):
        evaluate("x", x=Broken())


def test_torch():
    torch = pytest.importorskip("torch")
    x = torch.arange(12, dtype=torch.bfloat16).reshape(3, 4).T[1:]
    want = X.T[1:] * 2
    assert_same(evaluate("x * 2", x=x), want, BFLOAT16)
    out = torch.empty(3, 3, dtype=torch.bfloat16)
    assert evaluate("x * 2", x=x, out=out) is out
    assert_same(out.float().numpy(), want)
    assert evaluate("extract(x > 9, x)", x=x, out=out.view(9)).tolist() == [10, 11]
    with fails("usage", "DLPack type"):
        evaluate("x", x=x.to(torch.float8_e5m2))


def test_what_torch_has_yet_to_apply_is_not_dropped():
    torch = pytest.importorskip("torch")
    z = torch.tensor([1 + 2j]).conj()
    with fails("usage", "resolve_neg"):
        evaluate("x", x=z.imag)
    for x in z, torch.ones(1, requires_grad=True):
        with pytest.raises(BufferError):
            evaluate("x", x=x)


@each(
    "text",
    [
        *"a&b a|b a^b ~a a==b a<b a+b a*b where(a,1.5,2.5) uint8(a) packbits(a) sum(a)".split(),
        *"all(a|~a) any(a&b,axis=0) min(a|b,axis=1) a[::-1]&b[:,::-1] sum(take(a,[7,1,1]))".split(),
        "uint8(concatenate([a, b, a == b]))",
        "uint8(concatenate([a, b]))",
    ],
)
def test_any_byte_but_zero_is_true(text):
    a, b = np.random.default_rng(0).choice(np.uint8([0, 0, 1, 2, 128, 255]), (2, 70, 130))
    got = evaluate(text, a=a.view(bool), b=b.view(bool))
    assert got.tobytes() == eval(text, vars(np) | {"a": a != 0, "b": b != 0}).tobytes()
