"""Each sample, run through the command, against the same job written in NumPy."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from command_line import COMMAND, ROOT

SAMPLES = ROOT / "samples"

Outputs = dict[str, np.ndarray | np.generic]


def reflectance(counts: np.ndarray) -> np.ndarray:
    return counts * 2.75e-5 - 0.2


def float32(values: np.ndarray | float) -> np.ndarray:
    return np.asarray(values, np.float32)


def add(a: np.ndarray, b: np.ndarray) -> Outputs:
    return {"total": a + b}


def ndvi(red: np.ndarray, nir: np.ndarray, qa: np.ndarray) -> Outputs:
    clear = qa & 0b11111 == 0
    red, nir = reflectance(red), reflectance(nir)
    return {"clear": clear, "ndvi": float32(np.where(clear, (nir - red) / (nir + red), np.nan))}


def interferogram(reference: np.ndarray, repeat_pass: np.ndarray) -> Outputs:
    product = reference * repeat_pass.conj()
    return {"product": product, "fringes": np.angle(product)}


def landsat_indices(qa: np.ndarray, **bands: np.ndarray) -> Outputs:
    seen = {
        name: np.where((band != 0) & (qa & 0b11111 == 0), band, np.nan)
        for name, band in bands.items()
    }
    blue, red, nir = (reflectance(seen[name]) for name in ("blue", "red", "nir"))
    maps = {
        "ndvi": float32((nir - red) / (nir + red)),
        "evi": float32(2.5 * (nir - red) / (nir + 6 * red - 7.5 * blue + 1)),
        "celsius": float32(seen["thermal"] * 0.00341802 + 149 - 273.15),
    }
    means = {f"mean_{name}": np.nanmean(values) for name, values in maps.items()}
    return {**maps, "usable_pixels": np.isfinite(maps["ndvi"]).sum(), **means}


def coherence(reference: np.ndarray, repeat_pass: np.ndarray) -> Outputs:
    cells = np.zeros((reference.shape[0] // 4, reference.shape[1] // 5), np.complex64)
    for row, col in np.ndindex(cells.shape):
        cell = np.s_[4 * row : 4 * row + 4, 5 * col : 5 * col + 5]
        u, v = reference[cell], repeat_pass[cell]
        cells[row, col] = np.vdot(v, u) / (np.linalg.norm(u) * np.linalg.norm(v))
    return {"coherence": np.abs(cells), "phase": np.angle(cells)}


def fm_discriminator(capture: np.ndarray) -> Outputs:
    phase = np.unwrap(np.angle((capture - 127.5).view(np.complex128)))
    hertz = float32(np.diff(phase) * 240_000 / (2 * np.pi))
    return {"hertz": hertz, "peak_hertz": np.abs(hertz).max()}


def flat_field(projections: np.ndarray, beam_only: np.ndarray, beam_off: np.ndarray) -> Outputs:
    dark, bright = beam_off.mean(axis=0), beam_only.mean(axis=0)
    transmission = np.minimum((projections - dark) / (bright - dark), 1)
    return {"transmission": float32(transmission), "attenuation": float32(-np.log(transmission))}


def weight_merge(base: np.ndarray, tuned: np.ndarray) -> Outputs:
    change = float32(tuned) - base
    return {
        "merged": (base + 0.35 * change).astype(ml_dtypes.bfloat16),
        "largest_change": np.abs(change).max(),
    }


def image_preprocessing(frames: np.ndarray) -> Outputs:
    blue, green, red = np.moveaxis(frames[:, 2:-2, 2:-2] / 255, -1, 0)
    planes = [(red - 0.485) / 0.229, (green - 0.456) / 0.224, (blue - 0.406) / 0.225]
    return {"planes": float32(np.stack(planes, axis=1))}


def detector_gain(
    words: np.ndarray, zero_level: np.ndarray, per_kev: np.ndarray, dead: np.ndarray
) -> Outputs:
    level = np.minimum(words >> 14, 2)
    with np.errstate(divide="ignore"):
        kev = ((words & 0x3FFF) - np.choose(level, zero_level)) / np.choose(level, per_kev)
    photons = np.where(dead, 0, np.rint(kev / 9.5)).astype(np.int32)
    return {"photons": photons, "photons_per_frame": photons.sum(axis=(1, 2))}


ANSWERS: list[Callable[..., Outputs]] = [
    add,
    ndvi,
    interferogram,
    landsat_indices,
    coherence,
    fm_discriminator,
    flat_field,
    weight_merge,
    image_preprocessing,
    detector_gain,
]
each_sample = pytest.mark.parametrize("answer", ANSWERS, ids=lambda answer: answer.__name__)


def expected_outputs(answer: Callable[..., Outputs]) -> Outputs:
    folder = SAMPLES / answer.__name__
    inputs = {path.stem: np.load(path) for path in folder.glob("*.npy")}
    inputs |= {path.stem: np.fromfile(path, np.uint8) for path in folder.glob("*.cu8")}
    return answer(**inputs)


def run_sample(name: str, folder: Path, *options: str) -> str:
    command = [COMMAND, SAMPLES / name / "model.xml", *options]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def assert_agrees(got: np.ndarray, want: np.ndarray | np.generic, name: str) -> None:
    if want.dtype in (np.float32, np.complex64):
        tolerance = 2e-6 * np.nanmax(np.abs(want))
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance, err_msg=name)
    else:
        assert got.tobytes() == want.tobytes(), name


def test_every_sample_has_an_answer_and_a_row_in_the_readme() -> None:
    names = {path.parent.name for path in SAMPLES.glob("*/model.xml")}
    assert names == {answer.__name__ for answer in ANSWERS} | {"openvino"}  # tested apart
    readme = (SAMPLES / "README.md").read_text()
    assert [name for name in names if f"({name}/model.xml)" not in readme] == []


@each_sample
def test_outputs_agree_with_numpy(answer: Callable[..., Outputs], tmp_path: Path) -> None:
    expected = expected_outputs(answer)
    files = [f"--output={name}={name}.raw" for name in expected]
    report = json.loads(run_sample(answer.__name__, tmp_path, "--json", *files))
    types = {out["name"]: (out["dtype"], tuple(out["shape"])) for out in report["outputs"]}
    assert types == {name: (want.dtype.name, want.shape) for name, want in expected.items()}
    for name, want in expected.items():
        got = np.fromfile(tmp_path / f"{name}.raw", want.dtype).reshape(want.shape)
        assert_agrees(got, want, name)


@each_sample
def test_summaries_agree_with_numpy(answer: Callable[..., Outputs], tmp_path: Path) -> None:
    report = json.loads(run_sample(answer.__name__, tmp_path, "--json"))
    summaries = {output["name"]: output for output in report["outputs"]}
    for name, want in expected_outputs(answer).items():
        values = (np.abs(want) if np.iscomplexobj(want) else want).astype(np.float64)
        summary = summaries[name]
        assert summary["nan_count"] + summary["invalid_count"] == np.isnan(values).sum()
        tolerance = 2e-6 * np.nanmax(np.abs(values))
        assert summary["mean"] == pytest.approx(np.nanmean(values), abs=tolerance)


@each_sample
def test_plain_run_prints_and_writes_nothing(
    answer: Callable[..., Outputs], tmp_path: Path
) -> None:
    before = set(SAMPLES.rglob("*"))
    text = run_sample(answer.__name__, tmp_path)
    for name, want in expected_outputs(answer).items():
        assert f"{name}: {want.dtype.name} {want.shape}" in text
    assert set(SAMPLES.rglob("*")) == before
    assert list(tmp_path.iterdir()) == []


def test_c_program() -> None:
    printed = subprocess.check_output(COMMAND.parent / "samples" / "calibrate", text=True)
    gain = np.array([1, 0.5, 2, 0.25])
    frames = [(np.arange(12).reshape(3, 4) + light) * gain for light in (0, 50)]
    assert printed.splitlines() == [
        f"frame {i}: last pixel {frame[-1, -1]:g}, peak {frame.max():g}"
        for i, frame in enumerate(frames)
    ]
