"""NDVI of a Landsat scene, from three GeoTIFFs to one: graphrun against gdal_calc.py."""

import contextlib
import statistics
import subprocess
import tempfile
import time
from os import environ
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

COMMAND = Path(environ.get("GRAPHRUN_COMMAND", "build/graphrun")).resolve()
ROWS, COLS = 7801, 7681
RUNS = 3

NDVI = """
<graph>
  <input name="red"/> <input name="nir"/> <input name="qa"/>
  <node name="r" expr="float32(red) * 2.75e-5 - 0.2"/>
  <node name="n" expr="float32(nir) * 2.75e-5 - 0.2"/>
  <node name="clear" expr="get_bits(qa, 0, 5) == 0"/>
  <output name="ndvi" expr="where(clear, (n - r) / (n + r), nodata)" nodata="-9999"/>
</graph>
"""
NDVI_IN_NUMPY = (
    "(lambda r, n, qa: where(qa & 31 == 0, (n - r) / (n + r), -9999))"
    "(float32(A) * 2.75e-5 - 0.2, float32(B) * 2.75e-5 - 0.2, C)"
)


def make_scene() -> dict[str, NDArray[np.uint16]]:
    """Fields, sensor noise and clouds, in a tilted swath with fill around it."""
    rng = np.random.default_rng(0)

    def patches(low: int, high: int, size: int) -> NDArray[np.uint16]:
        coarse = rng.integers(low, high, (ROWS // size + 1, COLS // size + 1), np.uint16)
        return coarse.repeat(size, 0).repeat(size, 1)[:ROWS, :COLS]

    row = np.arange(ROWS, dtype=np.float32)[:, None] - ROWS / 2
    col = np.arange(COLS, dtype=np.float32) - COLS / 2
    swath = (abs(row - 0.2 * col) < 3250) & (abs(col + 0.2 * row) < 3150)
    return {
        "red": (patches(8000, 12000, 20) + patches(0, 256, 1)) * swath,
        "nir": (patches(12000, 24000, 20) + patches(0, 256, 1)) * swath,
        "qa": np.where(swath, np.where(patches(0, 5, 50), 21824, 22280), 1).astype(np.uint16),
    }


def save_band(name: str, band: NDArray[np.uint16]) -> None:
    band.astype("<u2").tofile("band")
    Path("band.hdr").write_text(
        f"ENVI\nsamples = {COLS}\nlines = {ROWS}\nbands = 1\ndata type = 12\nbyte order = 0\n"
    )
    options = "-co TILED=YES -co COMPRESS=DEFLATE -co PREDICTOR=2 -co NUM_THREADS=ALL_CPUS"
    grid = f"-a_srs EPSG:32633 -a_ullr 0 {30 * ROWS} {30 * COLS} 0"
    nodata = "" if name == "qa" else "-a_nodata 0"
    line = f"gdal_translate -q {options} {grid} {nodata} band {name}.tif"
    subprocess.run(line.split(), check=True)


def load(path: str) -> NDArray[np.float32]:
    subprocess.run(["gdal_translate", "-q", "-of", "ENVI", path, "result"], check=True)
    return np.fromfile("result", np.float32)


def measure(line: list[str], output: str) -> tuple[float, float]:
    """The median seconds, and the peak in MB."""
    seconds = []
    for _ in range(RUNS):
        Path(output).unlink(missing_ok=True)
        start = time.perf_counter()
        subprocess.run(["time", "--format=%M", "--output=peak", *line], check=True)
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), int(Path("peak").read_text()) * 1024 / 1e6


def compare(codec: str) -> None:
    ours = f"-i red=red.tif -i nir=nir.tif -i qa=qa.tif -o ndvi=ours.tif --compress {codec}"
    theirs = "-A red.tif -B nir.tif -C qa.tif --outfile theirs.tif --type Float32 --co TILED=YES"
    theirs += " --NoDataValue -9999"
    if codec == "deflate":  # at our level, and on all cores
        theirs += " --co COMPRESS=DEFLATE --co ZLEVEL=1 --co NUM_THREADS=ALL_CPUS"
    graphrun = measure([str(COMMAND), "ndvi.xml", *ours.split(), "--quiet"], "ours.tif")
    peer = measure(
        ["gdal_calc.py", "--calc", NDVI_IN_NUMPY, *theirs.split(), "--quiet"], "theirs.tif"
    )
    np.testing.assert_allclose(load("ours.tif"), load("theirs.tif"), rtol=0, atol=1e-6)
    cells = [f"{seconds:.2f} s, {peak:.0f} MB" for seconds, peak in (graphrun, peer)]
    print(f"| {codec} | {cells[0]} | {cells[1]} | {peer[0] / graphrun[0]:.1f}x |")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, band in make_scene().items():
            save_band(name, band)
        Path("ndvi.xml").write_text(NDVI)
        print("| Output codec | graphrun | gdal_calc.py | Speed-up |\n|---|---|---|---|")
        for codec in ("none", "deflate"):
            compare(codec)


if __name__ == "__main__":
    main()
