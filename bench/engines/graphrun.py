"""graphrun, on the row's graph file."""

import functools
from typing import Any

import graphrun
from engines import Job
from rows import Array, Row

VERSION = graphrun.__version__


def prepare(row: Row, inputs: dict[str, Array], outputs: list[Array], **options: Any) -> Job:
    graph = graphrun.load(row.graph, **options)
    return Job(functools.partial(graph.run, inputs, dict(zip(graph.outputs, outputs, strict=True))))


prepare_interpreted = functools.partial(prepare, compile="off")
