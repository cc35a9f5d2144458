"""The rows of the benchmark: each one's graph, sizes and random inputs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import formulas

Array = NDArray[Any]
Shape = tuple[int, ...]

ROOT = Path(__file__).resolve().parent.parent
SIZES = ("large", "medium", "small")
MI = 1 << 20
PERIOD = 500_009  # a prime, and far more than a branch predictor can learn


@dataclass(frozen=True)
class Draw:
    """An array of values spread evenly from `low` up to `high`."""

    dtype: str
    shape: Shape
    low: float
    high: float

    def array(self, seed: int) -> Array:
        """Repeats a stretch of values, since drawing them all would outlast the timing."""
        count = min(math.prod(self.shape), PERIOD)
        rng = np.random.default_rng(seed)
        real, imaginary = rng.uniform(self.low, self.high, (2, count))
        values = real + 1j * imaginary if self.dtype == "complex64" else real
        values = values >= 1 if self.dtype == "bool" else values
        return np.resize(values.astype(self.dtype), self.shape)


@dataclass(frozen=True)
class Row:
    name: str
    large: int  # elements
    draws: Callable[[int], dict[str, Draw]]  # for about so many elements, in the graph's order
    rounds_floats: bool = False  # to integers, which may then differ by one between engines

    @property
    def graph(self) -> Path:
        sample = ROOT / "samples" / self.name / "model.xml"
        return sample if sample.exists() else ROOT / "bench" / "graphs" / f"{self.name}.xml"

    def inputs(self, size: str) -> dict[str, Array]:
        draws = self.draws({"large": self.large, "medium": 1 << 18, "small": 1 << 10}[size])
        return {name: draw.array(seed) for seed, (name, draw) in enumerate(draws.items())}

    def answers(self, inputs: dict[str, Array]) -> list[Array]:
        return [np.asarray(x) for x in getattr(formulas, self.name)(np, *inputs.values())]


def grid(count: int) -> Shape:
    rows = 1 << int(math.log2(count) / 2)
    return rows, count // rows


def stack(count: int) -> Shape:
    side = 1 << int(math.log2(count) / 2.5)
    return count // side**2, side, side


def alike(names: str, draw: Draw) -> dict[str, Draw]:
    return dict.fromkeys(names.split(), draw)


def ndvi(count: int) -> dict[str, Draw]:
    bands = alike("red nir", Draw("uint16", grid(count), 8000, 30000))
    return bands | {"qa": Draw("uint16", grid(count), 0, 2.5)}  # two pixels in five are clear


def image_preprocessing(count: int) -> dict[str, Draw]:
    planes, height, width = stack(count)
    return {"frames": Draw("uint8", (round(planes / 3), height + 4, width + 4, 3), 0, 256)}


def detector_gain(count: int) -> dict[str, Draw]:
    frame = stack(count)[1:]
    return {
        "words": Draw("uint16", stack(count), 0, 1 << 16),
        "zero_level": Draw("float32", (3, *frame), 900, 1100),
        "per_kev": Draw("float32", (3, *frame), 1, 40),
        "dead": Draw("bool", frame, 0, 1.01),
    }


def rmsprop(count: int) -> dict[str, Draw]:
    signed, positive = Draw("float32", (count,), -1, 1), Draw("float32", (count,), 0.01, 1)
    return {"weights": signed, "gradient": signed, "power": positive, "velocity": signed}


def frame_contrast(count: int) -> dict[str, Draw]:
    shape = stack(count)
    return {"frames": Draw("int16", shape, 0, 4096), "still": Draw("int16", shape[1:], 0, 4096)}


def stencil_mask(count: int) -> dict[str, Draw]:
    rows, cols = grid(count)
    bitmaps = alike("front back", Draw("uint8", (rows, cols + 1), 0, 256))
    return bitmaps | {"stencil": Draw("uint8", (cols + 1,), 0, 256)}


def downconvert(count: int) -> dict[str, Draw]:
    antennas, times = grid(count)
    shapes = {"signal": (antennas, times), "weight": (antennas, 1), "carrier": (times,)}
    return {name: Draw("complex64", shape, -1, 1) for name, shape in shapes.items()}


def ripple(count: int) -> dict[str, Draw]:
    rows, cols = grid(count)
    return {"y": Draw("float64", (rows, 1), -10, 10), "x": Draw("float64", (cols,), -10, 10)}


def distances(count: int) -> dict[str, Draw]:
    shapes = {"points": (count // 256, 256), "query": (256,)}
    return {name: Draw("float32", shape, -1, 1) for name, shape in shapes.items()}


def all_of(names: str, dtype: str, low: float, high: float) -> Callable[[int], dict[str, Draw]]:
    return lambda count: alike(names, Draw(dtype, grid(count), low, high))


ROWS = {
    row.name: row
    for row in (
        Row("add", 32 * MI, all_of("a b", "float32", -1, 1)),
        Row("ndvi", 32 * MI, ndvi),
        Row("interferogram", 16 * MI, all_of("reference repeat_pass", "complex64", -1, 1)),
        Row("weight_merge", 32 * MI, all_of("base tuned", "float16", -1, 1)),
        Row("image_preprocessing", 32 * MI, image_preprocessing),
        Row("detector_gain", 32 * MI, detector_gain, rounds_floats=True),
        Row("rmsprop", 16 * MI, rmsprop),
        Row("frame_contrast", 64 * MI, frame_contrast),
        Row("stencil_mask", 64 * MI, stencil_mask),
        Row("downconvert", 16 * MI, downconvert),
        Row("bit_reversal", 32 * MI, all_of("words", "uint32", 0, 1 << 32)),
        Row("ripple", 16 * MI, ripple),
        Row("polar", 16 * MI, all_of("signal", "complex64", -1, 1)),
        Row("distances", 64 * MI, distances),
    )
}
