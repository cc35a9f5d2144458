"""Lets the engines take turns at each row, since a machine's speed drifts from minute to minute."""

import json
import signal
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any

from figures import Figure
from rows import ROOT

TURNS = 5


class Contestant:
    """An engine's process. It is stopped between its turns, or its idle threads would spin."""

    def __init__(self, engine: str) -> None:
        self.engine = engine
        command = [sys.executable, str(ROOT / "bench" / "calls.py"), engine]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.version: str = self.answer()

    def answer(self) -> Any:
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            sys.exit(f"the process of {self.engine} has failed")
        self.process.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def ask(self, *request: str) -> Any:
        self.process.send_signal(signal.SIGCONT)
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return self.answer()

    def close(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        self.process.communicate()


def hold(
    contestants: list[Contestant], row: str, size: str, limit: Callable[[], float] | None
) -> Iterator[Figure]:
    firsts = {c: seconds for c in contestants if (seconds := c.ask("prepare", row, size))}
    turns: dict[Contestant, list[float]] = {contestant: [] for contestant in firsts}
    limits = []
    for _ in range(TURNS):
        for contestant, medians in turns.items():
            medians.append(statistics.median(contestant.ask("take_turn")))
        limits += [limit()] if limit else []
    for contestant, medians in turns.items():
        times = (statistics.median(medians), firsts[contestant])
        yield Figure(contestant.engine, row, size, *(times if contestant.ask("was_right") else ()))
    if limits:
        yield Figure("limit", row, size, statistics.median(limits))
