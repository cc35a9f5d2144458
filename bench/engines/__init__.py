"""The engines whose calls are timed. Each module has `prepare(row, inputs, outputs)`.

It returns a `Job`, or None if the engine cannot express the row. The peers are imported through
`importlib`, so that this code can be type-checked without them.
"""

from collections.abc import Callable
from dataclasses import dataclass

from rows import Array

Call = Callable[[], object]


@dataclass(frozen=True)
class Job:
    call: Call
    fetch: Callable[[], list[Array]] | None = None  # if the results are not in `outputs`


def is_worth_threads(inputs: dict[str, Array], outputs: list[Array]) -> bool:
    """A user would turn a peer's threads off where waking them costs more than the work."""
    return max(x.size for x in (*inputs.values(), *outputs)) >= 1 << 14


@dataclass(frozen=True)
class Engine:
    label: str
    module: str  # both here and on Python's path
    is_peer: bool = True
    function: str = "prepare"
    warm_up_seconds: float = 0.05


ENGINES = {
    # The longer warm-up lets the compiler in the background finish.
    "graphrun": Engine("graphrun", "graphrun", is_peer=False, warm_up_seconds=0.8),
    "interpreter": Engine("compile off", "graphrun", is_peer=False, function="prepare_interpreted"),
    "numpy": Engine("NumPy", "numpy"),
    "numexpr": Engine("NumExpr", "numexpr"),
    "numba": Engine("Numba", "numba"),
    "jax": Engine("JAX", "jax"),
    "torch": Engine("torch.compile", "torch"),
    "openvino": Engine("OpenVINO", "openvino"),
}
