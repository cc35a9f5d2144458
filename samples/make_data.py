#!/usr/bin/env python3
"""Writes the samples' made-up input files. The seeds are fixed, so a rerun changes nothing."""

import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator

Files = dict[str, np.ndarray]

SCENE = (24, 32)
QA_CLEAR, QA_CLOUD = 1 << 6, 1 << 3


def add(rng: Generator) -> Files:
    return {name: rng.random(SCENE, dtype=np.float32) for name in ("a.npy", "b.npy")}


def landsat_scene(rng: Generator) -> Files:
    """Bare soil in the west, forest in the east, and one round cloud."""
    rows, cols = np.indices(SCENE)
    green = cols / SCENE[1]
    cloud = np.hypot(rows - 8, cols - 20) < 5

    def band(soil: float, forest: float) -> np.ndarray:
        reflectance = np.where(cloud, 0.8, soil + (forest - soil) * green)
        return ((rng.normal(reflectance, 0.004) + 0.2) / 2.75e-5).astype(np.uint16)

    kelvin = rng.normal(np.where(cloud, 260, 310 - 15 * green), 0.5)
    return {
        "blue.npy": band(0.09, 0.03),
        "red.npy": band(0.20, 0.04),
        "nir.npy": band(0.27, 0.45),
        "thermal.npy": ((kelvin - 149) / 0.00341802).astype(np.uint16),
        "qa.npy": np.where(cloud, QA_CLOUD, QA_CLEAR).astype(np.uint16),
    }


def ndvi(rng: Generator) -> Files:
    scene = landsat_scene(rng)
    return {name: scene[name] for name in ("red.npy", "nir.npy", "qa.npy")}


def landsat_indices(rng: Generator) -> Files:
    scene = landsat_scene(rng)
    for name in ("blue.npy", "red.npy", "nir.npy", "thermal.npy"):
        scene[name][rng.random(SCENE) < 0.02] = 0  # each band has gaps of its own
    return scene


def radar_passes(rng: Generator) -> Files:
    """The same speckle twice: the second time with a ramp of phase, and noise that grows."""
    shape = (18, 27)
    lines, samples = np.indices(shape)
    ground, noise = rng.normal(size=(2, *shape)) + 1j * rng.normal(size=(2, *shape))
    again = ground * np.exp(-0.08j * samples) + noise * lines / shape[0]
    return {
        "reference.npy": ground.astype(np.complex64),
        "repeat_pass.npy": again.astype(np.complex64),
    }


def fm_discriminator(rng: Generator) -> Files:
    """A 1 kHz tone that swings the carrier by 50 kHz."""
    rate = 240_000
    hertz = 50_000 * np.sin(2 * np.pi * 1000 * np.arange(1200) / rate)
    phase = 2 * np.pi * np.cumsum(hertz) / rate
    levels = rng.normal(127.5 + 100 * np.stack([np.cos(phase), np.sin(phase)], axis=1), 0.5)
    return {"capture.cu8": np.rint(levels).astype(np.uint8)}


def flat_field(rng: Generator) -> Files:
    """A rod that circles in an uneven beam."""
    frame = (12, 20)
    beam, background = rng.uniform(8000, 12000, frame), rng.uniform(90, 110, frame)
    centres = 10 + 5 * np.sin(np.linspace(0, np.pi, 8))[:, None, None]
    thickness = np.sqrt(np.maximum(16 - (np.arange(frame[1]) - centres) ** 2, 0))

    def expose(transmission: np.ndarray) -> np.ndarray:
        return rng.poisson(background + beam * transmission).astype(np.uint16)

    return {
        "projections.npy": expose(np.exp(-0.4 * thickness)),
        "beam_only.npy": expose(np.ones((4, 1, 1))),
        "beam_off.npy": expose(np.zeros((3, 1, 1))),
    }


def weight_merge(rng: Generator) -> Files:
    base = rng.normal(0, 0.05, (32, 48))
    return {
        "base.npy": base.astype(np.float16),
        "tuned.npy": rng.normal(base, 0.01).astype(np.float16),
    }


def image_preprocessing(rng: Generator) -> Files:
    return {"frames.npy": rng.integers(0, 256, (2, 20, 24, 3), dtype=np.uint8)}


def detector_gain(rng: Generator) -> Files:
    """Each pixel takes the highest gain that leaves its reading in range."""
    sensor = (12, 16)
    zero_level = rng.normal(1000, 50, (3, *sensor))
    per_kev = np.array([40, 1.5, 0.1])[:, None, None] * rng.normal(1, 0.03, (3, *sensor))
    photons = np.floor(10 ** rng.uniform(-1, 4, (6, *sensor)))
    level = np.digitize(photons, [30, 800])
    reading = np.choose(level, zero_level) + np.choose(level, per_kev) * 9.5 * photons
    dead = rng.random(sensor) < 0.03
    return {
        "words.npy": (np.choose(level, [0, 1, 3]) << 14 | reading.astype(int)).astype(np.uint16),
        "zero_level.npy": zero_level.astype(np.float32),
        "per_kev.npy": np.where(dead, 0, per_kev).astype(np.float32),
        "dead.npy": dead,
    }


def openvino(_: Generator) -> Files:
    """The model's constants, end to end."""
    constants = [
        np.array([2, 1, 0], "<i8"),
        np.array([3], "<i8"),
        np.array([123.675, 116.28, 103.53], "<f2"),
        np.array([58.395, 57.12, 57.375], "<f4"),
        np.array([0, 3, 1, 2], "<i8"),
    ]
    return {"model.bin": np.concatenate([array.view(np.uint8) for array in constants])}


SAMPLES: dict[str, Callable[[Generator], Files]] = {
    "add": add,
    "ndvi": ndvi,
    "interferogram": radar_passes,
    "landsat_indices": landsat_indices,
    "coherence": radar_passes,
    "fm_discriminator": fm_discriminator,
    "flat_field": flat_field,
    "weight_merge": weight_merge,
    "image_preprocessing": image_preprocessing,
    "detector_gain": detector_gain,
    "openvino": openvino,
}


def main() -> None:
    for sample, make in SAMPLES.items():
        for name, array in make(np.random.default_rng(zlib.crc32(sample.encode()))).items():
            path = Path(__file__).parent / sample / name
            if path.suffix == ".npy":
                np.save(path, array)
            else:
                array.tofile(path)


if __name__ == "__main__":
    main()
