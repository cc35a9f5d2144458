"""Passes that take a few rows at a time from a reduction to what follows it."""

import numpy as np

import graphrun
from command_line import command
from compare import assert_same
from support import each, evaluate, fails, seeded
from test_random_graphs import pick

SHAPES = [(3001, 130), (7, 500, 96), (24, 40000), (40, 9, 700), (50, 6, 80, 10), (600, 600)]


def random_step(rng, rank):
    """Of `x`. Some leave each total with its own row, and some do not."""
    axes = tuple(sorted({int(rng.integers(rank)), pick(rng, [rank - 1, rank - 1, 0])}))
    axes = pick(rng, [axes, rank - 1, rank - 1, axes[0]])
    total = f"{pick(rng, ['sum', 'max', 'min'])}(x % 13, axis={axes}, keepdims=True)"
    views = ["[::-1]", "[..., ::-1]", "[:1]", "[:, :1]"]
    moved = [total + view for view in views] + [f"concatenate([{total}[1:], {total}[:1]])"]
    total = pick(rng, [total, total, total, f"({total} ** 2 % 101 * 7 // 3)", pick(rng, moved)])
    return f"({pick(rng, ['x', 'x', 'a', 'a[::-1]'])} * 3 + {total}) % 1009"


def check_seed(seed):
    rng = seeded("convoys", seed)
    shape = pick(rng, SHAPES)
    a = np.asarray(rng.integers(0, 1000, shape), order=pick(rng, "CCCF"))
    steps = [random_step(rng, len(shape)) for _ in range(rng.integers(1, 5))]
    steps += pick(rng, [[], [f"sum(x, axis={rng.integers(len(shape))})"]])
    want, lines = a, ["_x0 = a"]
    for i, step in enumerate(steps):
        want = eval(step, vars(np) | {"x": want, "a": a})
        lines.append(f"_x{i + 1} = " + step.replace("(x", f"(_x{i}"))
    text = "\n".join([*lines, f"y = _x{len(steps)}"])
    assert_same(evaluate(text, a=a, threads=pick(rng, [1, 2, 5])), want)


@each("seed", range(40))
def test_random_chains(seed):
    check_seed(seed)


SCALED = "_d = x - min(x, axis=1, keepdims=True); y = _d / sum(_d, axis=1, keepdims=True)"


def scaled(x):
    d = x - x.min(1, keepdims=True)
    return d / d.sum(1, keepdims=True)


def test_a_worker_takes_its_rows_through_every_stage(tmp_path):
    np.save(tmp_path / "x.npy", x := seeded().integers(0, 99, (9000, 500)).astype(np.float32))
    words = ["-e", SCALED, "-i", "x=x.npy", "-o", "y=y.npy", "--backend", "cpu", "--threads", "1"]
    command(*words, "--trace", "trace.json", cwd=tmp_path)
    assert_same(np.load(tmp_path / "y.npy"), scaled(x))
    trace = (tmp_path / "trace.json").read_text()
    assert trace.index("write") < trace.rindex("stage 1: compute")


@each("threads", [1, 3])
def test_the_fault_of_the_earliest_stage_is_reported_wherever_it_lies(threads):
    x = np.ones((4000, 300), np.int16)
    x[5, 7] = -30000
    text = "x - int16(max(x * 0 + 9000 + x, axis=1, keepdims=True))"
    with fails("fault", r"\[5, 7\]"):
        graphrun.evaluate(text, x=x, threads=threads, backend="cpu")
    x[3900, 8] = 30000
    with fails("fault", r"\[3900, 8\]"):
        graphrun.evaluate(text, x=x, threads=threads, backend="cpu")


def test_in_place():
    x = seeded().integers(0, 99, (9000, 500)).astype(np.float32)
    want = scaled(x)
    assert_same(evaluate(SCALED, x=x, out=x), want)


def test_a_convoy_waits_for_whatever_any_of_its_passes_needs():
    text = "_slow = max(x ** 3 % 1009, axis=0); y = _slow + (x - max(x, axis=1, keepdims=True))"
    for seed in range(5):
        x = seeded(seed).integers(0, 1000, (200, 5000))
        want = (x**3 % 1009).max(0) + x - x.max(1, keepdims=True)
        assert_same(evaluate(text, x=x, threads=7), want)
