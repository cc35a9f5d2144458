"""The compiled tier: when it starts, what it keeps, and that nothing depends on it."""

import os
import time

import numpy as np
import pytest

import graphrun

GRAPH = """<graph><input name="x"/><param name="k" value="3.0"/>
  <output name="a&quot;); exit(1); /*" expr="sin(x * k + 1) * x - sqrt(abs(x))"/></graph>"""
X = np.linspace(-4, 4, 100_001, dtype=np.float32)


def run(mode, x=X, **params):
    (result,) = (
        graphrun.parse(GRAPH, compile=mode, backend="cpu").run({"x": x}, params=params).values()
    )
    return result.tobytes()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHRUN_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    """Replaces the compiler by a script, and gives the file in which it notes each call."""

    def install(body='exec cc "$@"'):
        script, calls = tmp_path / "compiler", tmp_path / "calls"
        calls.touch()
        script.write_text(f"#!/bin/sh\necho called >>'{calls}'\n{body}\n")
        script.chmod(0o700)
        monkeypatch.setenv("GRAPHRUN_CC", str(script))
        return calls

    return install


def test_one_kernel_serves_every_size_and_param(cache, compiler):
    calls = compiler()
    assert run("wait") == run("off")
    assert run("wait", X[:777], k=0.3) == run("off", X[:777], k=0.3)
    assert calls.read_text() == "called\n"
    (entry,) = cache.iterdir()
    assert entry.stat().st_mode & 0o077 == 0 == cache.stat().st_mode & 0o077
    assert b"exit(1)" not in entry.read_bytes()


def test_off_and_short_runs_start_no_compiler(cache, compiler):
    calls = compiler()
    assert run("auto") == run("off")
    assert calls.read_text() == ""
    assert not cache.exists()


def test_the_hand_over_changes_no_bit(cache):
    graph, expected = graphrun.parse(GRAPH, backend="cpu"), run("off")
    deadline, runs_after = time.monotonic() + 60, 0
    while runs_after < 5 and time.monotonic() < deadline:
        (result,) = graph.run({"x": X}).values()
        assert result.tobytes() == expected
        runs_after += any(cache.glob("*.kernel"))
    assert runs_after == 5
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)


@pytest.mark.parametrize("body", ["exit 1", "exit 0", "echo rubbish >&4", "kill -9 $$"])
def test_a_broken_compiler_leaves_the_interpreter_in_charge(cache, compiler, capfd, body):
    calls = compiler("echo noise; echo noise >&2; " + body)
    assert run("wait") == run("off")
    assert calls.read_text() == "called\n"
    assert not cache.exists()
    assert capfd.readouterr() == ("", "")


def flip_a_byte(entry):
    data = bytearray(entry.read_bytes())
    data[len(data) // 2] ^= 1
    entry.write_bytes(data)


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_byte,
        lambda entry: entry.write_bytes(b""),
        lambda entry: entry.chmod(0o666),
        lambda entry: entry.parent.chmod(0o777),
    ],
    ids=["altered", "empty", "writable", "shared folder"],
)
def test_a_kernel_that_cannot_be_trusted_is_compiled_again(cache, compiler, damage):
    calls = compiler()
    run("wait")
    damage(*cache.iterdir())
    assert run("wait") == run("off")
    assert calls.read_text() == "called\n" * 2


def test_the_cache_drops_its_oldest_kernels_and_nothing_else(cache):
    cache.mkdir(0o700)
    for name, age in [(f"{0:032x}.kernel", 2), (f"{1:032x}.kernel", 1), ("notes.txt", 3)]:
        (cache / name).touch()
        os.truncate(cache / name, 200 << 20)
        os.utime(cache / name, (1000 - age, 1000 - age))
    run("wait")
    names = {entry.name for entry in cache.iterdir()}
    assert len(names) == 3
    assert {f"{1:032x}.kernel", "notes.txt"} < names


@pytest.mark.parametrize("mode", ["off", "wait"])
@pytest.mark.parametrize("offset", [0, 1, 3, 17])
def test_streamed_outputs_at_any_alignment(mode, offset):
    count = 12_000_003
    x = np.arange(count, dtype=np.uint32)
    out = {"wide": np.zeros(count + 99, np.uint64), "odd": np.zeros(count + 99, bool)}
    views = {name: array[offset : offset + count] for name, array in out.items()}
    graphrun.evaluate("wide = uint64(x) * 3; odd = x & 1 == 1", x=x, out=views, compile=mode)
    assert np.array_equal(views["wide"], x * np.uint64(3))
    assert np.array_equal(views["odd"], x & 1 == 1)
    assert not any(a[:offset].any() or a[offset + count :].any() for a in out.values())


@pytest.mark.parametrize("overflow", ["error", "saturate"])
def test_a_zero_loses_its_sign_on_the_way_through_an_integer(overflow):
    x = np.full(200, -0.5, np.float32)
    text = "a = float32(int32(x)); b = float64(int16(x)); c = float64(int64(float64(x)))"
    for result in graphrun.evaluate(text, x=x, compile="wait", overflow=overflow).values():
        assert not result.any()
        assert not np.signbit(result).any()
