"""Draws graphrun's lead over the fastest peer of each row, at the large size."""

import importlib
import statistics
from pathlib import Path
from typing import Any

from figures import LABELS, PEERS, Measurements, Sheet

OURS, THEIRS, INK = "#1f6feb", "#9aa4af", "#24292f"
STYLE = {
    "svg.fonttype": "none",  # text stays text, which keeps the file small
    "svg.hashsalt": "graphrun",  # the same figures give the same file
    "font.family": "sans-serif",
    "font.size": 10,
    "text.color": INK,
}
BAR = 0.38


def draw_bars(axes: Any, sheet: Sheet, leads: dict[str, float]) -> None:
    """Each row's speeds are relative to the faster of the two, so that all rows share a scale."""
    for place, (row, lead) in enumerate(leads.items()):
        peer = min(PEERS, key=lambda name: sheet.seconds(name, row) or float("inf"))
        sides = (("graphrun", OURS, 1 / max(lead, 1), -1), (peer, THEIRS, min(lead, 1), 1))
        for engine, colour, width, side in sides:
            bar = axes.barh(place + side * BAR / 2, width, BAR, color=colour)
            label = f"{LABELS[engine]} {1e3 * (sheet.seconds(engine, row) or 0):.1f} ms"
            axes.bar_label(bar, [label], padding=4, fontsize=8)
        axes.text(1.45, place, f"{lead:.1f}x", ha="right", va="center", weight="bold")
    axes.set_yticks(range(len(leads)), list(leads))
    axes.set(xticks=[], xlim=(0, 1.45), ylim=(len(leads) - 0.5, -0.6))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def draw(measurements: Measurements, path: Path) -> None:
    sheet = Sheet(measurements.figures, "large", ["graphrun", *PEERS])
    leads = dict(sorted(sheet.leads("graphrun", PEERS).items(), key=lambda item: -item[1]))
    if not leads:
        raise SystemExit("the chart needs graphrun and a peer at the large size")
    mean, machine = statistics.geometric_mean(leads.values()), measurements.machine
    peers = ", ".join(LABELS[engine] for engine in sheet.engines if engine in PEERS)
    importlib.import_module("matplotlib").rcParams.update(STYLE)
    figure = importlib.import_module("matplotlib.figure").Figure(
        figsize=(8, 1 + 0.36 * len(leads)), layout="constrained"
    )
    figure.suptitle(f"graphrun beside the fastest of {peers}", weight="bold", fontsize=11)
    figure.supxlabel(
        f"Warm calls on 16 to 64 Mi elements; shorter is faster. Geometric mean {mean:.1f}x. "
        f"{machine['Cores']} cores of {machine['CPU']}.",
        fontsize=9,
    )
    draw_bars(figure.subplots(), sheet, leads)
    figure.savefig(path, metadata={"Date": None})
