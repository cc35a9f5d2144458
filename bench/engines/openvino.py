"""OpenVINO's CPU plugin, tuned for latency, in float32, on tensors that share the arrays' memory.

It has no complex types and no `atan2`, and computes float64 in float32, so those rows are absent.
So is bit_reversal: shifts run in reference code, and one large call would take many seconds.
"""

import importlib
import sys
from typing import Any

import numpy as np

from engines import Job, is_worth_threads
from formulas import CENTRE, SPREAD, Results
from rows import Array, Row

# Importing the model converter would send a usage report. OpenVINO does without it.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
ov = importlib.import_module("openvino")
ops = importlib.import_module("openvino.opset15")
VERSION = ov.__version__.split("-")[0]

CORE = ov.Core()
SETTINGS = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}


def f32(value: Any) -> Any:
    return ops.constant(np.array(value, np.float32))


def i32(value: Any) -> Any:
    return ops.constant(np.array(value, np.int32))


def add(a: Any, b: Any) -> Results:
    return (a + b,)


def ndvi(red: Any, nir: Any, qa: Any) -> Results:
    visible, infrared = (ops.convert(x, "f32") * f32(2.75e-5) - f32(0.2) for x in (red, nir))
    clear = ops.equal(ops.bitwise_and(ops.convert(qa, "i32"), i32(31)), i32(0))
    return clear, ops.select(clear, (infrared - visible) / (infrared + visible), f32(np.nan))


def weight_merge(base: Any, tuned: Any) -> Results:
    base = ops.convert(base, "f32")
    change = ops.convert(tuned, "f32") - base
    merged = ops.convert(base + change * f32(0.35), "bf16")
    return merged, ops.reduce_max(ops.absolute(change), i32([0, 1]))


def image_preprocessing(frames: Any) -> Results:
    crop = ops.slice(frames, i32([2, 2]), i32([-2, -2]), i32([1, 1]), i32([1, 2]))
    planes = ops.gather(ops.transpose(crop, i32([0, 3, 1, 2])), i32([2, 1, 0]), i32(1))
    centre, spread = (f32(255 * np.reshape(x, (1, 3, 1, 1))) for x in (CENTRE, SPREAD))
    return ((ops.convert(planes, "f32") - centre) / spread,)


def detector_gain(words: Any, zero_level: Any, per_kev: Any, dead: Any) -> Results:
    words = ops.convert(words, "f32")  # in which the plugin fuses best
    setting = ops.floor(words * f32(1 / 0x4000))
    low, medium = ops.greater(setting, f32(1)), ops.equal(setting, f32(1))

    def chosen(maps: Any) -> Any:
        first, second, third = ops.split(maps, i32(0), 3).outputs()
        return ops.select(low, third, ops.select(medium, second, first))

    energy = (words - setting * f32(0x4000) - chosen(zero_level)) / chosen(per_kev)
    count = ops.round(energy / f32(9.5), "half_to_even")
    photons = ops.convert(ops.select(dead, f32(0), count), "i32")
    return photons, ops.convert(ops.reduce_sum(photons, i32([1, 2])), "i64")


def rmsprop(weights: Any, gradient: Any, power: Any, velocity: Any) -> Results:
    power = power * f32(0.99) + gradient * gradient * f32(0.01)
    velocity = velocity * f32(0.9) + gradient / (ops.sqrt(power) + f32(1e-6))
    return power, velocity, weights - velocity * f32(0.01)


def frame_contrast(frames: Any, still: Any) -> Results:
    return (still + (frames - still) * ops.constant(np.int16(3)),)


def stencil_mask(front: Any, back: Any, stencil: Any) -> Results:
    kept = ops.bitwise_and(back, ops.bitwise_not(stencil))
    return (ops.bitwise_or(ops.bitwise_and(front, stencil), kept),)


def distances(points: Any, query: Any) -> Results:
    return (ops.reduce_sum(ops.squared_difference(points, query), i32([1])),)


def tensor(x: Array) -> Any:
    if x.dtype.name == "bfloat16":
        return ov.Tensor(x.view(np.uint16), ov.Shape(x.shape), ov.Type.bf16)
    return ov.Tensor(x, shared_memory=True)


def prepare(row: Row, inputs: dict[str, Array], outputs: list[Array]) -> Job | None:
    if row.name not in globals():
        return None
    operands = [tensor(x) for x in inputs.values()]
    parameters = [ops.parameter(x.shape, x.element_type) for x in operands]
    model = ov.Model(list(globals()[row.name](*parameters)), parameters)
    threads = {} if is_worth_threads(inputs, outputs) else {"INFERENCE_NUM_THREADS": "1"}
    request = CORE.compile_model(model, "CPU", SETTINGS | threads).create_infer_request()
    request.set_input_tensors(dict(enumerate(operands)))
    request.set_output_tensors(dict(enumerate(map(tensor, outputs))))
    return Job(lambda: request.infer(share_outputs=True))
