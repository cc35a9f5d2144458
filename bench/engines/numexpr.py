"""NumExpr, which makes one pass for each output. It widens small integers and `complex64`."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from engines import Job
from formulas import CENTRE, SPREAD, SWAPS
from rows import Array, Row

numexpr = importlib.import_module("numexpr")
VERSION = numexpr.__version__


def evaluate(text: str, out: Array | None, **operands: Any) -> Any:
    return numexpr.evaluate(text, operands, {}, out=out, casting="unsafe")


def floats(**values: float) -> dict[str, np.float32]:
    """A literal would make the whole expression float64."""
    return {name: np.float32(value) for name, value in values.items()}


def add(a: Array, b: Array, total: Array) -> None:
    evaluate("a + b", total, a=a, b=b)


def ndvi(red: Array, nir: Array, qa: Array, clear: Array, index: Array) -> None:
    evaluate("(qa & 31) == 0", clear, qa=qa)
    text = "where(clear, (nir - red) * scale / ((nir + red) * scale - offsets), nan)"
    constants = floats(scale=2.75e-5, offsets=0.4, nan=np.nan)
    evaluate(text, index, red=red, nir=nir, clear=clear, **constants)


def interferogram(reference: Array, repeat_pass: Array, product: Array, fringes: Array) -> None:
    evaluate("a * conj(b)", product, a=reference, b=repeat_pass)
    evaluate("arctan2(y, x)", fringes, y=product.imag, x=product.real)


def image_preprocessing(frames: Array, planes: Array) -> None:
    for colour, (centre, spread) in enumerate(zip(CENTRE, SPREAD, strict=True)):
        constants = floats(scale=1 / 255 / spread, shift=centre / spread)
        crop = frames[:, 2:-2, 2:-2, 2 - colour]
        evaluate("crop * scale - shift", planes[:, colour], crop=crop, **constants)


def detector_gain(
    words: Array, zero_level: Array, per_kev: Array, dead: Array, photons: Array, totals: Array
) -> None:
    chosen = "where(words >= 32768, {0}2, where(words >= 16384, {0}1, {0}0))".format
    text = f"where(dead, 0, round(((words & 16383) - {chosen('z')}) / {chosen('g')} / kev))"
    maps = {f"z{i}": zero_level[i] for i in range(3)} | {f"g{i}": per_kev[i] for i in range(3)}
    evaluate(text, photons, words=words, dead=dead, **maps, **floats(kev=9.5))
    photons.sum(axis=(1, 2), out=totals)  # NumExpr's own sum is slower, and takes one axis


def rmsprop(weights: Array, gradient: Array, power: Array, velocity: Array, *out: Array) -> None:
    new_power, new_velocity, new_weights = out
    evaluate("a * p + b * g * g", new_power, p=power, g=gradient, **floats(a=0.99, b=0.01))
    text, constants = "a * v + g / (sqrt(p) + b)", floats(a=0.9, b=1e-6)
    evaluate(text, new_velocity, v=velocity, g=gradient, p=new_power, **constants)
    evaluate("w - a * v", new_weights, w=weights, v=new_velocity, **floats(a=0.01))


def frame_contrast(frames: Array, still: Array, enhanced: Array) -> None:
    evaluate("still + 3 * (frames - still)", enhanced, frames=frames, still=still)


def stencil_mask(front: Array, back: Array, stencil: Array, picture: Array) -> None:
    evaluate("(a & s) | (b & t)", picture, a=front, b=back, s=stencil, t=~stencil)


def downconvert(signal: Array, weight: Array, carrier: Array, baseband: Array) -> None:
    evaluate("s * w * c", baseband, s=signal, w=weight, c=carrier.conj())


def bit_reversal(words: Array, out: Array) -> None:
    words, out = words.view(np.int32), out.view(np.int32)
    for shift, mask in SWAPS:
        words = evaluate(f"((x >> {shift}) & {mask}) | ((x & {mask}) << {shift})", out, x=words)


def ripple(y: Array, x: Array, height: Array) -> None:
    evaluate("exp(-0.25 * sqrt(yy + xx)) * cos(3 * sqrt(yy + xx))", height, yy=y * y, xx=x * x)


def polar(signal: Array, amplitude: Array, phase: Array) -> None:
    evaluate("sqrt(x * x + y * y)", amplitude, x=signal.real, y=signal.imag)
    evaluate("arctan2(y, x)", phase, x=signal.real, y=signal.imag)


def distances(points: Array, query: Array, squared: Array) -> None:
    evaluate("(points - query) ** 2", None, points=points, query=query).sum(axis=1, out=squared)


def prepare(row: Row, inputs: dict[str, Array], outputs: list[Array]) -> Job | None:
    """NumExpr has no 16-bit floats."""
    function: Callable[..., None] | None = globals().get(row.name)
    return Job(functools.partial(function, *inputs.values(), *outputs)) if function else None
