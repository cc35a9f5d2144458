"""Numba: explicit loops, with every fast-math flag that keeps NaN and infinity."""

import functools
import importlib
import math
from typing import Any

import numpy as np
from numpy import float32 as f32

from engines import Job, is_worth_threads
from formulas import CENTRE, SPREAD, SWAPS
from rows import Array, Row

numba = importlib.import_module("numba")
prange = numba.prange
VERSION = numba.__version__

FAST_MATH = {"contract", "reassoc", "arcp", "afn", "nsz"}


def add(a: Array, b: Array, total: Array) -> None:
    for i in prange(a.shape[0]):
        for j in range(a.shape[1]):
            total[i, j] = a[i, j] + b[i, j]


def ndvi(red: Array, nir: Array, qa: Array, clear: Array, index: Array) -> None:
    for i in prange(red.shape[0]):
        for j in range(red.shape[1]):
            visible = f32(2.75e-5) * f32(red[i, j]) - f32(0.2)
            infrared = f32(2.75e-5) * f32(nir[i, j]) - f32(0.2)
            ratio = (infrared - visible) / (infrared + visible)
            clear[i, j] = is_clear = qa[i, j] & 31 == 0
            index[i, j] = ratio if is_clear else f32(np.nan)


def interferogram(reference: Array, repeat_pass: Array, product: Array, fringes: Array) -> None:
    for i in prange(reference.shape[0]):
        for j in range(reference.shape[1]):
            product[i, j] = z = reference[i, j] * repeat_pass[i, j].conjugate()
            fringes[i, j] = math.atan2(z.imag, z.real)


def image_preprocessing(frames: Array, planes: Array) -> None:
    batch, _, height, width = planes.shape
    for line in prange(batch * height):
        n, i = line // height, line % height
        pixels = frames[n, i + 2, 2:].reshape(-1)
        for colour in range(3):
            centre, spread = f32(CENTRE[colour]), f32(SPREAD[colour])
            source, target = pixels[2 - colour :], planes[n, colour, i]
            for j in range(width):
                target[j] = (f32(source[3 * j]) / f32(255) - centre) / spread


def detector_gain(
    words: Array, zero_level: Array, per_kev: Array, dead: Array, photons: Array, totals: Array
) -> None:
    for n in prange(words.shape[0]):
        total = 0
        for i in range(words.shape[1]):
            for j in range(words.shape[2]):
                word = words[n, i, j]
                z0, z1, z2 = zero_level[0, i, j], zero_level[1, i, j], zero_level[2, i, j]
                g0, g1, g2 = per_kev[0, i, j], per_kev[1, i, j], per_kev[2, i, j]
                zero = z2 if word & 0x8000 else z1 if word & 0x4000 else z0
                gain = g2 if word & 0x8000 else g1 if word & 0x4000 else g0
                count = np.int32(np.rint((f32(word & 0x3FFF) - zero) / gain / f32(9.5)))
                photons[n, i, j] = kept = np.int32(0) if dead[i, j] else count
                total += int(kept)
        totals[n] = total


def rmsprop(
    weights: Array,
    gradient: Array,
    power: Array,
    velocity: Array,
    new_power: Array,
    new_velocity: Array,
    new_weights: Array,
) -> None:
    for i in prange(weights.size):
        g = gradient[i]
        new_power[i] = p = f32(0.99) * power[i] + f32(0.01) * g * g
        new_velocity[i] = v = f32(0.9) * velocity[i] + g / (np.sqrt(p) + f32(1e-6))
        new_weights[i] = weights[i] - f32(0.01) * v


def frame_contrast(frames: Array, still: Array, enhanced: Array) -> None:
    shared = still.reshape(-1)
    for n in prange(frames.shape[0]):
        frame, out = frames[n].reshape(-1), enhanced[n].reshape(-1)
        for i in range(shared.size):
            out[i] = shared[i] + 3 * (frame[i] - shared[i])


def stencil_mask(front: Array, back: Array, stencil: Array, picture: Array) -> None:
    for i in prange(front.shape[0]):
        for j in range(front.shape[1]):
            picture[i, j] = (front[i, j] & stencil[j]) | (back[i, j] & ~stencil[j])


def downconvert(signal: Array, weight: Array, carrier: Array, baseband: Array) -> None:
    for i in prange(signal.shape[0]):
        w = weight[i, 0]
        for j in range(signal.shape[1]):
            baseband[i, j] = signal[i, j] * w * carrier[j].conjugate()


def bit_reversal(words: Array, out: Array) -> None:
    for i in prange(words.shape[0]):
        for j in range(words.shape[1]):
            x = words[i, j]
            for shift, mask in SWAPS:
                x = np.uint32((x >> shift & mask) | (x & mask) << shift)
            out[i, j] = x


def ripple(y: Array, x: Array, height: Array) -> None:
    for i in prange(y.shape[0]):
        across = y[i, 0] ** 2
        for j in range(x.size):
            radius = math.sqrt(across + x[j] ** 2)
            height[i, j] = math.exp(-0.25 * radius) * math.cos(3 * radius)


def polar(signal: Array, amplitude: Array, phase: Array) -> None:
    for i in prange(signal.shape[0]):
        for j in range(signal.shape[1]):
            z = signal[i, j]
            amplitude[i, j] = math.sqrt(z.real * z.real + z.imag * z.imag)
            phase[i, j] = math.atan2(z.imag, z.real)


def distances(points: Array, query: Array, squared: Array) -> None:
    for i in prange(points.shape[0]):
        total = f32(0)
        for j in range(query.size):
            difference = points[i, j] - query[j]
            total += difference * difference
        squared[i] = total


@functools.cache
def compiled(name: str, parallel: bool) -> Any:
    return numba.njit(globals()[name], parallel=parallel, fastmath=FAST_MATH, error_model="numpy")


def prepare(row: Row, inputs: dict[str, Array], outputs: list[Array]) -> Job | None:
    if row.name not in globals():  # Numba has no 16-bit floats on the CPU
        return None
    function = compiled(row.name, is_worth_threads(inputs, outputs))
    return Job(functools.partial(function, *inputs.values(), *outputs))
