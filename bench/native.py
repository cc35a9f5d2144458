"""Builds and runs the benchmark's C programs, with the library beside the graphrun command."""

import subprocess
from collections.abc import Callable
from pathlib import Path

from figures import CallCost
from rows import ROOT, Row

FLAGS = ["-O3", "-march=native", "-fopenmp", "-D_GNU_SOURCE", f"-I{ROOT}"]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def build(name: str, cli_parts: list[str], command: Path, folder: Path) -> Path:
    sources = [ROOT / "bench" / f"{name}.c", *(ROOT / "cli" / f"{part}.c" for part in cli_parts)]
    names = ["libxml-2.0", "hwloc", "jansson", "zlib"]
    packages = output_of("pkg-config", "--cflags", "--libs", *names)
    libraries = [str(command.with_name("libgraphrun.a")), *packages.split(), "-lm", "-ldl"]
    output_of("cc", *FLAGS, *sources, *libraries, "-o", folder / name)
    return folder / name


def build_limit(command: Path, folder: Path) -> Path:
    parts = ["memory_limit", "buffers", "failure", "report", "timing"]
    return build("limit", parts, command, folder)


def limit_of(program: Path, row: Row) -> Callable[[], float]:
    """At the large size only: at the others the data stays in cache."""
    inputs = row.inputs("large")
    traffic = [str(sum(x.nbytes for x in s)) for s in (inputs.values(), row.answers(inputs))]
    return lambda: float(output_of(program, *traffic))


def call_cost(command: Path, folder: Path) -> CallCost:
    program = build("call_cost", ["timing"], command, folder)
    return CallCost(*map(float, output_of(program).split()))
