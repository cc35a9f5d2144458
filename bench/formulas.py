"""Each row as plain array code, where `xp` is `numpy` or `jax.numpy`.

With NumPy these give the answers that every engine is checked against. Inputs and results are in
the order of the row's graph.
"""

from typing import Any

Results = tuple[Any, ...]

CENTRE, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SWAPS = ((1, 0x55555555), (2, 0x33333333), (4, 0x0F0F0F0F), (8, 0x00FF00FF), (16, 0xFFFF))


def add(xp: Any, a: Any, b: Any) -> Results:
    return (a + b,)


def ndvi(xp: Any, red: Any, nir: Any, qa: Any) -> Results:
    visible = 2.75e-5 * red.astype(xp.float32) - 0.2
    infrared = 2.75e-5 * nir.astype(xp.float32) - 0.2
    clear = qa & 31 == 0
    return clear, xp.where(clear, (infrared - visible) / (infrared + visible), xp.nan)


def interferogram(xp: Any, reference: Any, repeat_pass: Any) -> Results:
    product = reference * xp.conj(repeat_pass)
    return product, xp.angle(product)


def weight_merge(xp: Any, base: Any, tuned: Any) -> Results:
    from ml_dtypes import bfloat16  # here, so that no other row's script pays for the import

    base = base.astype(xp.float32)
    change = tuned.astype(xp.float32) - base
    return (base + 0.35 * change).astype(bfloat16), xp.abs(change).max()


def image_preprocessing(xp: Any, frames: Any) -> Results:
    planes = frames[:, 2:-2, 2:-2, ::-1].transpose(0, 3, 1, 2).copy().astype(xp.float32)
    centre, spread = (xp.array(values, xp.float32)[:, None, None] for values in (CENTRE, SPREAD))
    return ((planes / 255 - centre) / spread,)


def detector_gain(xp: Any, words: Any, zero_level: Any, per_kev: Any, dead: Any) -> Results:
    low, medium = words >= 0x8000, words & 0x4000 != 0
    zero = xp.where(low, zero_level[2], xp.where(medium, zero_level[1], zero_level[0]))
    gain = xp.where(low, per_kev[2], xp.where(medium, per_kev[1], per_kev[0]))
    photons = xp.where(dead, 0, xp.rint(((words & 0x3FFF) - zero) / gain / 9.5).astype(xp.int32))
    return photons, photons.sum(axis=(1, 2))


def rmsprop(xp: Any, weights: Any, gradient: Any, power: Any, velocity: Any) -> Results:
    power = 0.99 * power + 0.01 * xp.square(gradient)
    velocity = 0.9 * velocity + gradient / (xp.sqrt(power) + 1e-6)
    return power, velocity, weights - 0.01 * velocity


def frame_contrast(xp: Any, frames: Any, still: Any) -> Results:
    return (still + 3 * (frames - still),)


def stencil_mask(xp: Any, front: Any, back: Any, stencil: Any) -> Results:
    return ((front & stencil) | (back & ~stencil),)


def downconvert(xp: Any, signal: Any, weight: Any, carrier: Any) -> Results:
    return (signal * weight * xp.conj(carrier),)


def bit_reversal(xp: Any, words: Any) -> Results:
    for shift, mask in SWAPS:
        words = (words >> shift & mask) | (words & mask) << shift
    return (words,)


def ripple(xp: Any, y: Any, x: Any) -> Results:
    radius = xp.sqrt(y * y + x * x)
    return (xp.exp(-0.25 * radius) * xp.cos(3 * radius),)


def polar(xp: Any, signal: Any) -> Results:
    return xp.abs(signal), xp.angle(signal)


def distances(xp: Any, points: Any, query: Any) -> Results:
    return (xp.square(points - query).sum(axis=1),)
