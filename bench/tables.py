"""Writes measurements as Markdown."""

import statistics
from collections.abc import Callable, Iterable, Iterator

from engines import ENGINES
from figures import LABELS, PEERS, Figure, Measurements, Sheet
from rows import MI, ROWS, SIZES

Columns = dict[str, list[str]]

ABSENT = "-"
UNITS = {"ms": 1e3, "µs": 1e6}
ELEMENTS = {"large": "16 to 64 Mi", "medium": "256 Ki", "small": "1,024"}


def number(value: float) -> str:
    """Three digits, and no exponent."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def table(title: str, columns: Columns) -> str:
    rule = ["---", *["---:"] * (len(columns) - 1)]
    lines: list[Iterable[str]] = [columns, rule, *zip(*columns.values(), strict=True)]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def column(sheet: Sheet, engine: str, value: Callable[[Figure], float]) -> list[str]:
    figures = (sheet.cells.get((engine, row)) for row in sheet.rows)
    return [ABSENT if not f else number(value(f)) if f.seconds else "wrong" for f in figures]


def times(sheet: Sheet, unit: str, field: str = "seconds") -> Columns:
    return {"Row": sheet.rows} | {
        LABELS[engine]: column(sheet, engine, lambda f: UNITS[unit] * getattr(f, field))
        for engine in sheet.engines
    }


def ratios(sheet: Sheet, title: str, leads: dict[str, float], form: str = "{:.2f}x") -> Columns:
    cells = [form.format(leads[row]) if row in leads else ABSENT for row in sheet.rows]
    return {title: cells} if leads else {}


def warm_table(sheet: Sheet, size: str) -> str:
    unit = "ms" if size == "large" else "µs"
    columns = times(sheet, unit)
    if size == "large":
        columns = {"Row": [], "Mi": [str(ROWS[row].large // MI) for row in sheet.rows]} | columns
    columns |= ratios(sheet, "Lead over the fastest peer", sheet.leads("graphrun", PEERS))
    columns |= ratios(sheet, "Share of the limit", sheet.leads("graphrun", ["limit"]), "{:.0%}")
    return table(f"Warm calls, {ELEMENTS[size]} elements ({unit})", columns)


def first_call_table(figures: list[Figure], size: str) -> str:
    columns = times(Sheet(figures, size, list(ENGINES)), "ms", "first_seconds")
    return table(f"The first call, {ELEMENTS[size]} elements (ms)", columns)


def process_table(sheet: Sheet, size: str) -> str:
    columns = times(sheet, "ms") | ratios(sheet, "Lead", sheet.leads("command", ["script"]))
    for engine in sheet.engines:
        columns[f"{LABELS[engine]}, MiB"] = column(
            sheet, engine, lambda f: (f.peak_bytes or 0) / MI
        )
    return table(f"Whole processes, {ELEMENTS[size]} elements (ms, and peak memory)", columns)


def mean_and_worst(leads: dict[str, float]) -> str:
    if not leads:
        return ABSENT
    worst = min(leads, key=leads.__getitem__)
    return f"{statistics.geometric_mean(leads.values()):.2f}x ({leads[worst]:.2f}x, {worst})"


def summary_table(sheets: dict[str, Sheet]) -> str:
    contests = {
        "graphrun, over the fastest peer of each row": ("graphrun", PEERS),
        "compile off, over the same": ("interpreter", PEERS),
        "memory limit, over the same": ("limit", PEERS),
        **{f"graphrun, over {LABELS[peer]}": ("graphrun", [peer]) for peer in PEERS},
        "graphrun command, over the NumPy script": ("command", ["script"]),
    }
    columns = {"Lead": list(contests)}
    for size, sheet in sheets.items():
        columns[ELEMENTS[size]] = [mean_and_worst(sheet.leads(*c)) for c in contests.values()]
    return table("Times as fast, by elements: geometric mean (worst row)", columns)


def sheets_of(figures: list[Figure], engines: list[str]) -> dict[str, Sheet]:
    return {size: sheet for size in SIZES if (sheet := Sheet(figures, size, engines)).rows}


def sections(measurements: Measurements) -> Iterator[str]:
    figures = measurements.figures
    facts = measurements.machine | measurements.versions
    yield "### Hardware and versions\n\n" + "".join(f"- {k}: {v}\n" for k, v in facts.items())
    yield summary_table(sheets_of(figures, list(LABELS)))
    for size, sheet in sheets_of(figures, [*ENGINES, "limit"]).items():
        yield warm_table(sheet, size)
    # Sizes run in this order, and the later ones find kernels already compiled.
    for size in list(sheets_of(figures, list(ENGINES)))[:1]:
        yield first_call_table(figures, size)
    for size, sheet in sheets_of(figures, ["command", "script"]).items():
        yield process_table(sheet, size)
    if cost := measurements.call_cost:
        seconds = (cost.library_seconds, cost.loop_seconds)
        columns = {
            "Call": ["`graphrun_run`", "bare loop"],
            "ns": [number(1e9 * s) for s in seconds],
        }
        yield table("A warm call from C: `add`, 1,024 elements", columns)


def markdown(measurements: Measurements) -> str:
    return "\n".join(sections(measurements))
