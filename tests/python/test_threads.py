"""The GIL, Ctrl-C, and many threads at once."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from compare import assert_same
from support import each, evaluate, fails, parse, run_python

# Each takes a minute or so. The second has so few elements that it starts with the GIL held.
LONG_RUNS = {
    "large": ("sum(sin(x[:, None] * x))", np.arange(300_000.0)),
    "small": ("sum(sin(x[:, None, None] * x[:, None] + x))", np.arange(4500.0)),
}


@each("size", LONG_RUNS)
def test_another_thread_runs_meanwhile_and_can_interrupt(size):
    text, x = LONG_RUNS[size]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    for _ in ("first run", "warm run"):
        start = time.monotonic()
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            evaluate(text, x=x)
        assert time.monotonic() - start < 5
    assert evaluate(text, x=x[:1]) == 0


def test_a_handler_that_returns_lets_the_run_finish():
    ticks, x = [], np.ones(30_000, np.float32)
    previous = signal.signal(signal.SIGALRM, lambda *_: ticks.append(int(evaluate("-x", x=1))))
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    try:
        total = evaluate("sum(float64(sqrt(x[:, None] * x)))", x=x)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert (total, ticks) == (9e8, [-1])


def test_many_threads_share_a_graph_while_its_plans_come_and_go():
    graph = parse("""<input name="x"/> <param name="k"/>
        <output name="y" expr="(x - min(x)) * k"/>""")

    def work(job):
        x, k = np.arange(1, [9, 700, 200_000][job % 3] + job % 50), job % 2 + 1
        given = x[::-1] if job % 5 == 0 else x
        assert_same(graph.run({"x": given}, params={"k": k})["y"], (given - 1) * k)

    with ThreadPoolExecutor(8) as pool:
        assert len(list(pool.map(work, range(900)))) == 900


def test_each_thread_gets_its_own_fault():
    def work(index):
        x = np.ones(100_000, np.int32)
        x[index] = 0
        with fails("fault", rf"\b{index}\b"):
            evaluate("1 // x", x=x)

    with ThreadPoolExecutor(8) as pool:
        assert len(list(pool.map(work, range(1000, 100_000, 1000)))) == 99


def test_forking_while_other_threads_plan_and_run():
    script = """
        import itertools, os, signal, threading, numpy as np
        x = np.arange(300_000)
        run = lambda step: support.evaluate("sum(x * 2)", x=x[::step][:1000 * step]) > 0
        churn = lambda: all(map(run, itertools.cycle(range(1, 60))))
        for _ in range(2):
            threading.Thread(target=churn, daemon=True).start()
        statuses = set()
        for _ in range(30):
            if (child := os.fork()) == 0:
                signal.alarm(20)
                os._exit(not all(map(run, range(1, 60, 7))))
            statuses.add(os.waitpid(child, 0)[1])
        print(statuses)
    """
    assert run_python(script) == "{0}"


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_helpers_do_not_share_the_place_to_which_openmp_binds_the_caller():
    script = """
import os, time, numpy, graphrun
x, end = numpy.ones(1 << 22), time.monotonic() + 10
def cpus():
    return {c for t in os.listdir("/proc/self/task") for c in os.sched_getaffinity(int(t))}
while len(cpus()) < 2 and time.monotonic() < end: graphrun.evaluate("x + x", x=x, threads=2)
print(len(cpus()) > 1)
"""
    assert run_python(script, OMP_PLACES="threads", OPENBLAS_NUM_THREADS="1") == "True"
