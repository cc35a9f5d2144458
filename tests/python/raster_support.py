"""Runs the command on rasters, and makes some to run it on."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import gdal_support as gdal
from command_line import COMMAND
from support import random_values, seeded

ROWS, COLS = 300, 280
TILED = "-co TILED=YES -co BLOCKXSIZE=64 -co BLOCKYSIZE=48 -co COMPRESS=DEFLATE"
DIFFERENCES = "-co PREDICTOR=2 -co INTERLEAVE=BAND"
UTM = "-a_srs EPSG:32633"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(expression, *options, out="y.tif", **inputs):
    bindings = [word for name, path in inputs.items() for word in ("-i", f"{name}={path}")]
    return [COMMAND, "-e", f"y = {expression}", *bindings, "-o", f"y={out}", *options]


def run(expression, *options, out="y.tif", **inputs):
    arguments = command(expression, *options, out=out, **inputs)
    done = subprocess.run(arguments, capture_output=True, text=True)
    if "this build cannot" in done.stderr:
        pytest.skip("built without GDAL")
    assert (done.returncode, done.stderr) == (0, "")
    return np.load(out) if out.endswith(".npy") else gdal.read(out)


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def refused(arguments, **settings):
    """The one line of the error. No file has changed."""
    before = contents()
    done = subprocess.run(arguments, capture_output=True, text=True, timeout=20, **settings)
    if "this build cannot" in done.stderr:
        pytest.skip("built without GDAL")
    assert done.returncode in (1, 2)
    assert done.stderr.count("\n") == 1, done.stderr
    assert contents() == before
    return done.stderr


def values(dtype="uint16", *bands):
    return random_values(seeded(dtype, bands), np.dtype(dtype), (*bands, ROWS, COLS))


def on_grid(x=500000, y=4000000, size=30, shape=(ROWS, COLS), crs=UTM):
    return f"{crs} -a_ullr {x} {y} {x + size * shape[1]} {y - size * shape[0]}"


def vrt(source, name="x.vrt", rows=ROWS):
    Path(name).write_text(
        f'<VRTDataset rasterXSize="{COLS}" rasterYSize="{rows}">'
        '<VRTRasterBand dataType="UInt16" band="1"><SimpleSource>'
        f'<SourceFilename relativeToVRT="1">{source}</SourceFilename><SourceBand>1</SourceBand>'
        "</SimpleSource></VRTRasterBand></VRTDataset>"
    )
    return name


def raw_vrt(source, rows=ROWS):
    Path("x.vrt").write_text(
        f'<VRTDataset rasterXSize="{COLS}" rasterYSize="{rows}">'
        '<VRTRasterBand dataType="UInt16" band="1" subClass="VRTRawRasterBand">'
        f'<SourceFilename relativeToVRT="1">{source}</SourceFilename>'
        "</VRTRasterBand></VRTDataset>"
    )
    return "x.vrt"
