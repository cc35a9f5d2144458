"""Times one engine's calls, in a process of its own: calls.py ENGINE ROW,... SIZE,...

It prints lines of JSON: the engine's version, and then a figure for each row that it can express.
"""

import dataclasses
import importlib
import json
import statistics
import sys
import time
import timeit
from collections.abc import Callable

import numpy as np

from check import all_agree
from engines import ENGINES, Call, Job
from figures import Figure
from rows import ROWS, Array, Row

SAMPLE_SECONDS = 0.001  # short calls go in batches, or the clock would be most of the time
TIMING_SECONDS = {"large": 0.25, "medium": 0.1, "small": 0.05}
FEWEST_SAMPLES = 3


def samples(call: Call, batch: int, seconds: float, fewest: int) -> list[float]:
    timer, times = timeit.Timer(call), list[float]()
    deadline = time.perf_counter() + seconds
    while len(times) < fewest or time.perf_counter() < deadline:
        times.append(timer.timeit(batch) / batch)
    return times


def warm_up(call: Call, seconds: float) -> int:
    """Gives the number of calls that make a sample."""
    return 1 + int(SAMPLE_SECONDS / min(samples(call, 1, seconds, 1)))


def spoil(outputs: list[Array]) -> None:
    for output in outputs:
        output.fill(1)


def measure(engine: str, prepare: Callable[..., Job | None], row: Row, size: str) -> Figure | None:
    inputs = row.inputs(size)
    answers = row.answers(inputs)
    outputs = [np.empty(answer.shape, answer.dtype) for answer in answers]
    spoil(outputs)  # touches their pages
    start = time.perf_counter()
    job = prepare(row, inputs, outputs)
    if not job:
        return None
    job.call()
    first_seconds = time.perf_counter() - start
    batch = warm_up(job.call, ENGINES[engine].warm_up_seconds)
    spoil(outputs)  # so that what is checked comes from the timed calls
    seconds = statistics.median(samples(job.call, batch, TIMING_SECONDS[size], FEWEST_SAMPLES))
    if not all_agree(row, job.fetch() if job.fetch else outputs, answers):
        return Figure(engine, row.name, size)
    return Figure(engine, row.name, size, seconds, first_seconds)


def main(engine: str, rows: str, sizes: str) -> None:
    module = importlib.import_module(f"engines.{ENGINES[engine].module}")
    prepare = getattr(module, ENGINES[engine].function)
    print(json.dumps(module.VERSION))
    for size in sizes.split(","):
        for name in rows.split(","):
            if figure := measure(engine, prepare, ROWS[name], size):
                print(json.dumps(dataclasses.asdict(figure)))


if __name__ == "__main__":
    main(*sys.argv[1:])
