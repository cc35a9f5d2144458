"""NumPy, with `out=` and updates in place wherever they save a temporary."""

import functools

import numpy as np

from engines import Job
from formulas import CENTRE, SPREAD, SWAPS
from rows import Array, Row

VERSION = np.__version__
PLANE_CENTRE, PLANE_SPREAD = np.array([CENTRE, SPREAD], np.float32)[..., None, None]

add = np.add


def reflectance(counts: Array) -> Array:
    result: Array = np.multiply(counts, 2.75e-5, dtype=np.float32)
    result -= 0.2
    return result


def ndvi(red: Array, nir: Array, qa: Array, clear: Array, index: Array) -> None:
    visible, infrared = reflectance(red), reflectance(nir)
    np.equal(qa & 31, 0, out=clear)
    np.subtract(infrared, visible, out=index)
    infrared += visible
    np.divide(index, np.where(clear, infrared, np.float32("nan")), out=index)


def interferogram(reference: Array, repeat_pass: Array, product: Array, fringes: Array) -> None:
    np.conj(repeat_pass, out=product)
    product *= reference
    np.arctan2(product.imag, product.real, out=fringes)


def weight_merge(base: Array, tuned: Array, merged: Array, largest: Array) -> None:
    base, change = base.astype(np.float32), tuned.astype(np.float32)
    change -= base
    largest[()] = max(change.max(), -change.min())
    change *= 0.35
    change += base
    merged[...] = change


def image_preprocessing(frames: Array, planes: Array) -> None:
    planes[...] = frames[:, 2:-2, 2:-2, ::-1].transpose(0, 3, 1, 2)
    planes -= 255 * PLANE_CENTRE
    planes /= 255 * PLANE_SPREAD


def detector_gain(
    words: Array, zero_level: Array, per_kev: Array, dead: Array, photons: Array, totals: Array
) -> None:
    low, medium = words >= 0x8000, words & 0x4000 != 0
    count = np.where(low, zero_level[2], np.where(medium, zero_level[1], zero_level[0]))
    np.subtract(words & 0x3FFF, count, out=count)
    count /= np.where(low, per_kev[2], np.where(medium, per_kev[1], per_kev[0]))
    count /= 9.5
    np.rint(count, out=photons, casting="unsafe")
    photons[:, dead] = 0
    photons.sum(axis=(1, 2), out=totals)


def rmsprop(weights: Array, gradient: Array, power: Array, velocity: Array, *out: Array) -> None:
    new_power, new_velocity, new_weights = out
    spare = np.square(gradient, out=new_weights)
    spare *= 0.01
    np.multiply(power, 0.99, out=new_power)
    new_power += spare
    np.sqrt(new_power, out=spare)
    spare += 1e-6
    np.multiply(velocity, 0.9, out=new_velocity)
    new_velocity += np.divide(gradient, spare, out=spare)
    np.subtract(weights, np.multiply(new_velocity, 0.01, out=spare), out=new_weights)


def frame_contrast(frames: Array, still: Array, enhanced: Array) -> None:
    np.subtract(frames, still, out=enhanced)
    enhanced *= 3
    enhanced += still


def stencil_mask(front: Array, back: Array, stencil: Array, picture: Array) -> None:
    np.bitwise_xor(front, back, out=picture)
    picture &= stencil
    picture ^= back


def downconvert(signal: Array, weight: Array, carrier: Array, baseband: Array) -> None:
    np.multiply(signal, weight, out=baseband)
    baseband *= carrier.conj()


def bit_reversal(words: Array, out: Array) -> None:
    high = np.empty_like(words)
    for shift, mask in SWAPS:
        np.right_shift(words, shift, out=high)
        high &= mask
        words = np.bitwise_and(words, mask, out=out)
        words <<= shift
        words |= high


def ripple(y: Array, x: Array, height: Array) -> None:
    radius = y * y + x * x
    np.sqrt(radius, out=radius)
    np.cos(np.multiply(radius, 3, out=height), out=height)
    radius *= -0.25
    height *= np.exp(radius, out=radius)


def polar(signal: Array, amplitude: Array, phase: Array) -> None:
    np.abs(signal, out=amplitude)
    np.arctan2(signal.imag, signal.real, out=phase)


def distances(points: Array, query: Array, squared: Array) -> None:
    difference = points - query
    np.vecdot(difference, difference, out=squared)


def prepare(row: Row, inputs: dict[str, Array], outputs: list[Array]) -> Job:
    return Job(functools.partial(globals()[row.name], *inputs.values(), *outputs))
