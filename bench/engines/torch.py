"""torch.compile, with static shapes. The compiled function also copies into the outputs.

Inductor generates no code for complex or the wider unsigned types, so the functions get signed
integers of the same size. It vectorises the halves of an int64, but not those of `view_as_real`.
"""

import functools
import importlib
from typing import Any

import numpy as np

from engines import Job, is_worth_threads
from formulas import CENTRE, SPREAD, SWAPS, Results
from rows import Array, Row

torch = importlib.import_module("torch")
importlib.import_module("torch._inductor.compile_fx")  # or the first call would pay for it
VERSION = torch.__version__

torch.set_grad_enabled(False)
ALL_THREADS = torch.get_num_threads()
PLANE_CENTRE, PLANE_SPREAD = torch.tensor([CENTRE, SPREAD])[..., None, None]


def add(a: Any, b: Any) -> Results:
    return (a + b,)


def ndvi(red: Any, nir: Any, qa: Any) -> Results:
    visible, infrared = (2.75e-5 * (band.int() & 0xFFFF).float() - 0.2 for band in (red, nir))
    clear = qa.int() & 31 == 0
    return clear, torch.where(clear, (infrared - visible) / (infrared + visible), torch.nan)


def times(a: Results, b: Results) -> Results:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


def parts(packed: Any) -> Results:
    return packed.int().view(torch.float32), (packed >> 32).int().view(torch.float32)


def conjugate_parts(packed: Any) -> Results:
    real, imaginary = parts(packed)
    return real, -imaginary


def pack(real: Any, imaginary: Any) -> Any:
    low, high = (part.view(torch.int32).long() for part in (real, imaginary))
    return low & 0xFFFFFFFF | high << 32


def interferogram(reference: Any, repeat_pass: Any) -> Results:
    real, imaginary = times(parts(reference), conjugate_parts(repeat_pass))
    return pack(real, imaginary), torch.atan2(imaginary, real)


def weight_merge(base: Any, tuned: Any) -> Results:
    change = tuned.float() - base.float()
    return (base.float() + 0.35 * change).bfloat16(), change.abs().max()


def image_preprocessing(frames: Any) -> Results:
    planes = frames[:, 2:-2, 2:-2].permute(0, 3, 1, 2).flip(1)
    return ((planes.float() / 255 - PLANE_CENTRE) / PLANE_SPREAD,)


def detector_gain(words: Any, zero_level: Any, per_kev: Any, dead: Any) -> Results:
    words = words.int()
    low, medium = words & 0x8000 != 0, words & 0x4000 != 0
    zero, gain = (
        torch.where(low, maps[2], torch.where(medium, maps[1], maps[0]))
        for maps in (zero_level, per_kev)
    )
    photons = torch.where(dead, 0, (((words & 0x3FFF) - zero) / gain / 9.5).round().int())
    return photons, photons.sum((1, 2))


def rmsprop(weights: Any, gradient: Any, power: Any, velocity: Any) -> Results:
    power = 0.99 * power + 0.01 * gradient.square()
    velocity = 0.9 * velocity + gradient / (power.sqrt() + 1e-6)
    return power, velocity, weights - 0.01 * velocity


def frame_contrast(frames: Any, still: Any) -> Results:
    return (still + 3 * (frames - still),)


def stencil_mask(front: Any, back: Any, stencil: Any) -> Results:
    return ((front & stencil) | (back & ~stencil),)


def downconvert(signal: Any, weight: Any, carrier: Any) -> Results:
    weighted = times(parts(signal), parts(weight))
    return (pack(*times(weighted, conjugate_parts(carrier))),)


def bit_reversal(words: Any) -> Results:
    for shift, mask in SWAPS:
        words = (words >> shift & mask) | (words & mask) << shift
    return (words,)


def ripple(y: Any, x: Any) -> Results:
    radius = (y * y + x * x).sqrt()
    return ((-0.25 * radius).exp() * (3 * radius).cos(),)


def polar(signal: Any) -> Results:
    real, imaginary = parts(signal)
    return (real * real + imaginary * imaginary).sqrt(), torch.atan2(imaginary, real)


def distances(points: Any, query: Any) -> Results:
    return ((points - query).square().sum(1),)


def tensor(x: Array) -> Any:
    if x.dtype.name == "bfloat16":
        return torch.from_numpy(x.view(np.int16)).view(torch.bfloat16)
    as_integer = x.dtype.name in ("uint16", "uint32", "complex64")
    return torch.from_numpy(x.view(f"i{x.itemsize}") if as_integer else x)


def prepare(row: Row, inputs: dict[str, Array], outputs: list[Array]) -> Job:
    function = globals()[row.name]

    def fill(targets: list[Any], *operands: Any) -> None:
        for target, result in zip(targets, function(*operands), strict=True):
            target.copy_(result)

    torch.set_num_threads(ALL_THREADS if is_worth_threads(inputs, outputs) else 1)
    torch.compiler.reset()  # or each call would first try the guards of earlier rows
    compiled = torch.compile(fill, dynamic=False, fullgraph=True)
    return Job(functools.partial(compiled, [*map(tensor, outputs)], *map(tensor, inputs.values())))
