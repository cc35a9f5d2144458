#!/usr/bin/env python3
"""Runs the same model.xml in graphrun and in OpenVINO's CPU plugin, and prints a Markdown table."""

import importlib
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import graphrun

# Importing the model converter would send a usage report. OpenVINO does without it.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
ov = importlib.import_module("openvino")
op = importlib.import_module("openvino.opset15")

SETTINGS = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}


def f32(value: Any) -> Any:
    return op.constant(np.array(value, np.float32))


def i64(value: Any) -> Any:
    return op.constant(np.array(value, np.int64))


def preprocessing(frames: Any) -> Any:
    rgb = op.convert(op.gather(frames, i64([2, 1, 0]), i64(3)), "f32")
    scaled = (rgb - f32([123.675, 116.28, 103.53])) / f32([58.395, 57.12, 57.375])
    return op.transpose(scaled, i64([0, 3, 1, 2]))


def bias_gelu(x: Any) -> Any:
    return op.gelu(x + f32(np.linspace(-1, 1, 3072)), "erf")


def swiglu(x: Any) -> Any:
    gate, value = op.split(x, i64(-1), 2).outputs()
    return op.multiply(op.swish(gate), value)


def scale_hswish(x: Any) -> Any:
    per_channel = np.linspace(0.5, 2, 64).reshape(64, 1, 1)
    return op.hswish(x * f32(per_channel) - f32(per_channel / 3))


def mish(x: Any) -> Any:
    return op.mish(x)


def layer_norm(x: Any) -> Any:
    centred = x - op.reduce_mean(x, i64([-1]), True)
    variance = op.reduce_mean(centred * centred, i64([-1]), True)
    return centred / op.sqrt(variance + f32(1e-5)) * f32(np.linspace(0.5, 2, 768))


# Each model's input: its type, the shape of one item, and the items in a large batch.
MODELS: dict[Callable[[Any], Any], tuple[str, tuple[int, ...], int]] = {
    preprocessing: ("uint8", (640, 640, 3), 16),
    bias_gelu: ("float32", (128, 3072), 48),
    swiglu: ("float32", (128, 4096), 48),
    scale_hswish: ("float32", (64, 56, 56), 96),
    mish: ("float32", (64, 56, 56), 96),
    layer_norm: ("float32", (128, 768), 192),
}


def time_once(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return 1e3 * (time.perf_counter() - start)


def time_warm(work: Callable[[], object]) -> float:
    time.sleep(0.02)  # for the other engine's threads to stop spinning
    times: list[float] = []
    while len(times) < 7 or sum(times) < 100:
        times.append(time_once(work))
    return statistics.median(times)


def compare(path: Path, x: Any) -> list[float]:
    """From the file to the first result, then a warm call; each in graphrun, then in OpenVINO."""
    first = [
        time_once(lambda: graphrun.load(path).run({"x": x})),
        time_once(lambda: ov.Core().compile_model(path, "CPU", SETTINGS)([x], share_outputs=True)),
    ]
    graph = graphrun.load(path, compile="wait")
    ours = graph.run({"x": x})
    request = ov.Core().compile_model(path, "CPU", SETTINGS).create_infer_request()
    request.set_input_tensor(ov.Tensor(x, shared_memory=True))
    warm = [
        time_warm(lambda: graph.run({"x": x}, out=ours)),
        time_warm(lambda: request.infer(share_outputs=True)),
    ]
    np.testing.assert_allclose(ours["y"], request.get_output_tensor().data, rtol=1e-4, atol=1e-4)
    return first + warm


def report(build: Callable[[Any], Any], batch: int, path: Path) -> None:
    dtype, item, _ = MODELS[build]
    shape = (batch, *item)
    parameter = op.parameter(shape, np.dtype(dtype), name="x")
    model = ov.Model([build(parameter)], [parameter])
    model.output().tensor.set_names({"y"})
    ov.save_model(model, path)
    values = np.random.default_rng(0).random(shape, np.float32)
    x = (values * 256 if dtype == "uint8" else values * 8 - 4).astype(dtype)
    times = " | ".join(f"{ms:.3g}" for ms in compare(path, x))
    print(f"| `{build.__name__}` | {shape} | {times} |", flush=True)


def main() -> None:
    print("| Model | Input | First result, ms | OpenVINO | Warm call, ms | OpenVINO |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for build, (_, _, large) in MODELS.items():
            if build.__name__ in sys.argv or len(sys.argv) == 1:
                for batch in (1, large):
                    report(build, batch, Path(folder) / "model.xml")


if __name__ == "__main__":
    main()
