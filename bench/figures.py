"""What a run measures, and how it is kept as JSON."""

import dataclasses
import json
from dataclasses import dataclass, field
from pathlib import Path

from engines import ENGINES
from rows import ROWS

PEERS = [name for name, engine in ENGINES.items() if engine.is_peer]
LABELS = {name: engine.label for name, engine in ENGINES.items()} | {
    "limit": "memory limit",
    "command": "graphrun command",
    "script": "NumPy script",
}


@dataclass(frozen=True)
class Figure:
    engine: str  # a key of LABELS
    row: str
    size: str
    seconds: float | None = None  # None if the result was wrong
    first_seconds: float | None = None
    peak_bytes: int | None = None


@dataclass(frozen=True)
class CallCost:
    """A 1,024-element sum from C."""

    library_seconds: float
    loop_seconds: float


@dataclass
class Measurements:
    machine: dict[str, str]
    versions: dict[str, str] = field(default_factory=dict)
    figures: list[Figure] = field(default_factory=list)
    call_cost: CallCost | None = None

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(dataclasses.asdict(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Measurements":
        saved = json.loads(path.read_text())
        figures = [Figure(**figure) for figure in saved["figures"]]
        call_cost = saved["call_cost"] and CallCost(**saved["call_cost"])
        return Measurements(saved["machine"], saved["versions"], figures, call_cost)


class Sheet:
    """The figures of some engines at one size. Only those that were measured are listed."""

    def __init__(self, figures: list[Figure], size: str, engines: list[str]) -> None:
        self.cells = {
            (f.engine, f.row): f for f in figures if f.size == size and f.engine in engines
        }
        self.rows = [row for row in ROWS if any((e, row) in self.cells for e in engines)]
        self.engines = [e for e in engines if any((e, row) in self.cells for row in self.rows)]

    def seconds(self, engine: str, row: str) -> float | None:
        figure = self.cells.get((engine, row))
        return figure.seconds if figure else None

    def leads(self, engine: str, rivals: list[str]) -> dict[str, float]:
        """For each row, how many times as fast the engine is as the fastest of its rivals."""
        leads = {}
        for row in self.rows:
            theirs = [seconds for rival in rivals if (seconds := self.seconds(rival, row))]
            if theirs and (ours := self.seconds(engine, row)):
                leads[row] = min(theirs) / ours
        return leads
