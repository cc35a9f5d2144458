"""Times one engine's calls, in a process of its own: calls.py ENGINE

It prints its version, and then answers each request of contest.py. Both are lines of JSON.
"""

import importlib
import json
import sys
import time
import timeit

import numpy as np

from check import all_agree
from engines import ENGINES, Call
from rows import ROWS, Array

SAMPLE_SECONDS = 0.001  # short calls go in batches, or the clock would be most of the time
TURN_SECONDS = {"large": 0.06, "medium": 0.025, "small": 0.015}
WAKING_SECONDS = 0.01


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


class Timer:
    def __init__(self, engine: str) -> None:
        self.engine = ENGINES[engine]
        self.module = importlib.import_module(f"engines.{self.engine.module}")

    def prepare(self, row: str, size: str) -> float | None:
        """Gives the seconds of the first call, or None if the engine cannot express the row."""
        self.row, self.size, self.job = ROWS[row], size, None
        self.inputs = inputs = self.row.inputs(size)  # OpenVINO does not keep them alive
        self.answers = self.row.answers(inputs)
        self.outputs = [np.empty(answer.shape, answer.dtype) for answer in self.answers]
        spoil(self.outputs)  # touches their pages
        start = time.perf_counter()
        self.job = getattr(self.module, self.engine.function)(self.row, inputs, self.outputs)
        if not self.job:
            return None
        self.job.call()
        first_seconds = time.perf_counter() - start
        self.batch = warm_up(self.job.call, self.engine.warm_up_seconds)
        spoil(self.outputs)  # so that what is checked comes from the timed calls
        return first_seconds

    def take_turn(self) -> list[float]:
        assert self.job
        samples(self.job.call, 1, WAKING_SECONDS, 1)
        return samples(self.job.call, self.batch, TURN_SECONDS[self.size], 1)

    def was_right(self) -> bool:
        assert self.job
        results = self.job.fetch() if self.job.fetch else self.outputs
        return all_agree(self.row, results, self.answers)


def main(engine: str) -> None:
    timer = Timer(engine)
    print(json.dumps(timer.module.VERSION), flush=True)
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(timer, method)(*arguments)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
