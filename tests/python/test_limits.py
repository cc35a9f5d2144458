"""Past a limit the refusal is quick and small. Below it, cost grows as the job does."""

import os
import random
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import graphrun
from command_line import COMMAND
from support import each, fails

MiB = 2**20
X = np.arange(6, dtype=np.float64)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", X)
    yield
    shutil.rmtree(tmp_path)  # pytest would keep gigabytes


@dataclass
class Outcome:
    status: int
    message: str
    seconds: float  # of the CPU, which a busy machine changes little
    peak: int


def measure(*arguments, cap):
    """A child of this process would inherit its peak, so `time` stands in between."""
    words = ["/usr/bin/time", "-q", "-f", "%U %S %M", "prlimit", f"--as={cap}", COMMAND, *arguments]
    done = subprocess.run([*words, "--threads", "1"], capture_output=True, text=True, timeout=600)
    *message, user, system, kibibytes = done.stderr.split()
    seconds = float(user) + float(system)
    return Outcome(done.returncode, " ".join(message), seconds, int(kibibytes) * 1024)


def model(elements, root="graph"):
    Path("model.xml").write_text(f"<{root}>{''.join(elements)}</{root.split()[0]}>")
    return ["model.xml"]


def node(name, expression, kind="node"):
    return f'<{kind} name="{name}" expr="{expression}"/>\n'


def sparse(name, start, size):
    Path(name).write_bytes(start)
    os.truncate(name, size)
    return name


def reading(name):
    return ["-e", "x", "-i", f"x={name}"]


def npy(dictionary, length=None):
    length = len(dictionary) if length is None else length
    start = b"\x93NUMPY\2\0" + length.to_bytes(4, "little") + dictionary.encode()
    return reading(sparse("x.npy", start, length + 99))


def repeated(text, count=10**6):
    return "".join(text.format(i) for i in range(count))


# ---- Limits

NET = 'net version="11"'
EXCESSES = {
    "a shape": (lambda: model([f'<input name="x" shape="{"1," * 10**7}"/>']), "rank 32"),
    "a result": (lambda: ["-e", f"arange(2)[{'None,' * 32}]"], "rank 32"),
    "a file's shape": (lambda: npy(f"{{'shape': ({'1,' * 10**5})}}"), "limit of 32"),
    "elements": (lambda: ["-e", "arange(2 ** 30)[:, None] * arange(2 ** 30)"], "2^58"),
    "inputs": (lambda: model(repeated('<input name="x{}"/>')), "65536 inputs"),
    "outputs": (lambda: model(repeated('<output name="x{}"/>')), "65536 outputs"),
    "brackets": (lambda: model(node("y", "(" * 10**7)), "200 levels"),
    "calls": (lambda: model(node("y", "abs(" * 10**6)), "200 levels"),
    "signs": (lambda: model(node("y", "-" * 10**7)), "200 levels"),
    "powers": (lambda: model(node("y", "2 ** " * 10**6)), "200 levels"),
    "XML": (lambda: [sparse("model.xml", b"<graph>", 256 * MiB + 1)], "256 MiB"),
    "attributes": (lambda: model([], "graph" + repeated(' a{}=""')), "64 attributes"),
    "one attribute": (lambda: model([], "graph" + repeated(' a=""')), "64 attributes"),
    "namespaces": (lambda: model([], "graph" + repeated(' xmlns:a{}="u"')), "64 namespaces"),
    "names": (lambda: model(repeated("<a{}/>"), NET), "10000 different names"),
    "depth": (lambda: model("<a>" * 10**6, NET), "256 elements inside"),
    ".npy header": (lambda: npy("{", 2**32 - 1), "1 MiB"),
    "safetensors header": (
        lambda: reading(sparse("x.safetensors", (10**8 + 1).to_bytes(8, "little") + b"{", 2**30)),
        "100 MB",
    ),
}


@each("excess", EXCESSES)
def test_a_limit_is_named_at_once(excess):
    make, limit = EXCESSES[excess]
    outcome = measure(*make(), cap=200 * MiB)
    assert outcome.status in (1, 2)
    assert limit in outcome.message
    assert outcome.seconds < 5


def test_the_limit_of_nodes_is_exact():
    arguments = model(repeated(node("n{}", "x + 1"), 10**6 + 1))
    outcome = measure(*arguments, cap=1024 * MiB)
    assert "node 'n1000000': the limit is 1000000 nodes" in outcome.message
    assert outcome.seconds < 20
    assert "out of memory" in measure(*arguments, cap=200 * MiB).message


def test_what_is_just_within_a_limit_works():
    assert graphrun.evaluate("(" * 200 + "x" + ")" * 200, x=X).tolist() == X.tolist()
    assert graphrun.evaluate(f"x[{'None,' * 31}] + 1", x=X).shape == (1,) * 31 + (6,)


# ---- Growth


def chain(count):
    return [node(f"n{i + 1}", f"n{i} + 1") for i in range(count)], f"n{count}", X + count


def reversed_chain(count):
    nodes, *rest = chain(count)
    return nodes[::-1], *rest


def shuffled_chain(count):
    nodes, *rest = chain(count)
    return random.Random(0).sample(nodes, count), *rest


def fan(count):
    nodes = [node(f"w{i}", f"n0 * {i}") for i in range(count)]
    return nodes, " + ".join(f"w{i}" for i in range(count)), X * (count * (count - 1) // 2)


def stages(count):
    nodes = [node(f"n{i + 1}", f"n{i} - min(n{i}) + 1") for i in range(count // 10)]
    return nodes, f"n{count // 10}", X + 1


def one_set_many_times(count):
    members = f'<const name="odd" dtype="int32" value="{" ".join(map(str, range(1, count, 2)))}"/>'
    nodes = [node(f"n{i + 1}", f"n{i} + 2 * isin(n{i}, odd)") for i in range(count // 100)]
    return [members, *nodes], f"n{count // 100}", X + X % 2 * 2 * (count // 100)


@pytest.mark.parametrize(
    "family", [chain, reversed_chain, shuffled_chain, fan, stages, one_set_many_times]
)
def test_ten_times_the_nodes_cost_about_ten_times_as_much(family):
    """Cost in the square would be 100 times. Caches and the timer's ticks make 10 up to 20."""
    outcomes = []
    for count in 20_000, 200_000:
        nodes, result, expected = family(count)
        elements = ['<input name="n0" file="x.npy"/>', *nodes, node("y", result, "output")]
        outcomes.append(measure(*model(elements), "-o", "y=y.npy", cap=2048 * MiB))
        assert outcomes[-1].status == 0, outcomes[-1].message
        assert np.array_equal(np.load("y.npy"), expected)
    small, large = outcomes
    assert large.seconds < 35 * (small.seconds + 0.02)
    assert large.peak < 13 * small.peak


def seconds_of_warm_run(count):
    elements = repeated('<input name="x{0}" nodata="-1"/><output name="y{0}" expr="x{0}"/>', count)
    graph = graphrun.parse(f"<graph>{elements}</graph>", threads=1)
    x, y = np.arange(2 * count).reshape(count, 2), np.zeros((count, 2), int)
    inputs = {f"x{i}": row for i, row in enumerate(x)}
    outputs = {f"y{i}": row for i, row in enumerate(y)}
    seconds = []
    for _ in range(3):
        start = time.process_time()
        graph.run(inputs, out=outputs)
        seconds.append(time.process_time() - start)
    assert np.array_equal(x, y)
    return np.array([seconds[0], min(seconds[1:])])


def test_the_most_inputs_and_outputs_cost_in_proportion():
    """Cost in the square would be 256 times. Caches make 16 up to 75 on a busy machine."""
    assert np.all(seconds_of_warm_run(65536) < 150 * seconds_of_warm_run(4096))


# ---- More elements than 32 bits can count

COUNT = 2**32 + 1001
MARKS = {0: 1, 2**31 - 1: 2, 2**31: 3, 2**32 - 1: 4, 2**32: 5, 2**32 + 7: 255, COUNT - 1: 7}


@pytest.fixture
def vast():
    """Zeros but for the marks, in a file that takes no room."""
    x = np.lib.format.open_memmap("x.npy", "w+", np.uint8, (COUNT,))
    x[list(MARKS)] = list(MARKS.values())
    x.flush()
    return x


@pytest.mark.skipif("GRAPHRUN_SLOW_TESTS" not in os.environ, reason="set GRAPHRUN_SLOW_TESTS=1")
def test_a_vast_file_is_written_whole(vast):
    if shutil.disk_usage(".").free < 2 * COUNT:
        pytest.skip("there is no room for 4 GiB")
    graphrun.evaluate("y = ~x", x=Path("x.npy"), out="y.npy")
    y = np.load("y.npy", mmap_mode="r")
    assert y.shape == (COUNT,)
    assert [255 - y[i] for i in MARKS] == list(MARKS.values())
    assert sum(np.count_nonzero(part != 255) for part in np.array_split(y, 4096)) == len(MARKS)


def test_a_vast_buffer_is_counted_and_indexed():
    x = np.zeros(COUNT, np.uint8)  # pages that are never written take no memory
    x[list(MARKS)] = list(MARKS.values())
    places = np.array(list(MARKS))
    text = "zeros = sum(x == 0); taken = take(x, places); tail = x[::-1][: 1002]; far = x[:: 2**31]"
    results = graphrun.evaluate(text, x=x, places=places)
    assert results["zeros"] == COUNT - len(MARKS)
    assert results["taken"].tolist() == list(MARKS.values())
    assert np.array_equal(results["tail"], x[::-1][:1002])
    assert results["far"].tolist() == [1, 3, 5]
    with fails("fault", rf"\[{2**32 + 7}\]"):
        graphrun.evaluate("max(x + 1)", x=x)
