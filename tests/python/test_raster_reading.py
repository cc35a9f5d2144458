"""Reading rasters, against GDAL itself."""

import json
import os
import socket
import subprocess
import time
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdal_support as gdal
from command_line import COMMAND
from raster_support import (
    COLS,
    DIFFERENCES,
    ROWS,
    TILED,
    command,
    in_empty_folder,  # noqa: F401
    on_grid,
    raw_vrt,
    refused,
    run,
    values,
    vrt,
)
from support import each, seeded

# ---- Types and layouts


@each("dtype", gdal.TYPES)
def test_every_type_passes_through(dtype):
    x = values(dtype)
    y = run("x", x=gdal.write("x.tif", x, TILED))
    assert y.dtype == x.dtype
    assert_array_equal(y, x)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("x.tif", "-co INTERLEAVE=PIXEL -co COMPRESS=LZW -co PREDICTOR=2"),
        ("x.tif", "-co INTERLEAVE=BAND -co BLOCKYSIZE=7 -co ENDIANNESS=BIG -co BIGTIFF=YES"),
        ("x.tif", f"-co INTERLEAVE=BAND -co BLOCKYSIZE={ROWS} -co COMPRESS=DEFLATE"),
        ("x.tif", TILED),
        ("x.tif", f"{TILED} {DIFFERENCES}"),
        ("x.tif", f"{TILED} {DIFFERENCES} -co ENDIANNESS=BIG"),
        ("x.tif", f"{TILED} {DIFFERENCES} -co SPARSE_OK=YES"),
        ("x.tif", f"{DIFFERENCES} -co COMPRESS=DEFLATE -co BLOCKYSIZE=7"),
        ("x.png", ""),
        ("x.img", "-of HFA"),
        ("x", "-of ENVI -co INTERLEAVE=BIL"),
    ],
)
def test_layouts_and_steps(name, arguments):
    x = values("uint16", 3)
    x[:, :100, :100] = 0
    gdal.write(name, x, arguments)
    assert_array_equal(run("x", "--memory", "32M", x=name), x)
    assert_array_equal(run("x[::-2, 5::7, 3:200:2]", x=name, out="y.npy"), x[::-2, 5::7, 3:200:2])


def test_complex_integers_and_signed_bytes():
    x = (values("int16") + 1j * values("int16")[::-1]).astype("complex64")
    for kind, dtype in ("CInt16", "complex64"), ("CInt32", "complex128"):
        y = run("x", x=gdal.write("x.tif", x, f"-ot {kind}"), out="y.npy")
        assert y.dtype == dtype
        assert_array_equal(y, x)
    np.save("x.npy", values("int8"))
    assert_array_equal(run("x", x="x.npy"), values("int8"))
    assert_array_equal(run("x", x="y.tif", out="y.npy"), values("int8"))


def test_vrts_and_variables():
    x = values()
    gdal.write("x.tif", x, TILED)
    assert_array_equal(run("x", x=vrt(vrt("x.tif", "inner.vrt"))), x)
    x.tofile("x.bin")
    assert_array_equal(run("x", x=raw_vrt("x.bin")), x)
    bands = values("float32", 2)
    gdal.write("x.nc", bands, on_grid())
    assert_array_equal(run("x", x="x.nc:Band2"), bands[1])
    assert "'Band1', 'Band2'" in refused(command("x", x="x.nc"))


def test_netcdf_does_not_hide_the_plugins_of_hdf5():
    x = values("int16")
    with h5py.File("x.h5", "w") as file:
        file.create_dataset("x", data=x // 256, compression="lzf")
    if subprocess.run(command("x", x="x.h5"), capture_output=True).returncode:
        pytest.skip("HDF5 or its plugin for lzf is missing")
    assert_array_equal(run("a ^ b", a=gdal.write("x.nc", x), b="x.h5"), x ^ x // 256)


def test_scale_is_shown_but_neither_applied_nor_copied():
    x = values()
    gdal.write("x.tif", x, f"-a_scale 0.5 -a_offset -3 -a_nodata 7 {on_grid()}")
    assert_array_equal(run("x", x="x.tif"), x)
    assert "scale" not in gdal.info("y.tif")["bands"][0]
    (shown,) = json.loads(subprocess.check_output([COMMAND, "show", "x.tif", "--json"]))["tensors"]
    assert (float(shown["tags"]["scale"]), float(shown["tags"]["offset"])) == (0.5, -3)
    assert "UTM zone 33N" in shown["tags"]["crs"]


# ---- Validity


def test_gdal_12587_nodata_takes_no_part_in_sums():
    gdal.write("x.tif", np.array([[1, -9999]], "int16"), "-a_nodata -9999")
    assert run("x + 1", x="x.tif").tolist() == [[2, -9999]]
    assert gdal.info("y.tif")["bands"][0]["noDataValue"] == -9999


def test_gdal_6417_complex_is_added_whole_or_not_at_all():
    x = values("complex64")
    gdal.write("x.tif", x)
    assert "uint8" in refused(command("uint8(abs(a + b) + 300)", a="x.tif", b="x.tif"))
    assert_array_equal(run("a + b", a="x.tif", b="x.tif"), 2 * x)


@pytest.mark.parametrize(
    ("dtype", "nodata"), [("float32", -3.4e38), ("float32", np.nan), ("uint64", 2**64 - 1)]
)
def test_nodata_is_compared_in_the_rasters_type(dtype, nodata):
    gdal.write("x.tif", np.array([[1, nodata]], dtype), f"-a_nodata {nodata}")
    run("x", x="x.tif", out="copy.tif")
    assert run("is_valid(x)", x="copy.tif").tolist() == [[1, 0]]
    assert "noDataValue" not in gdal.info("y.tif")["bands"][0]


def test_a_mask_or_alpha_makes_elements_invalid():
    x = values("uint8", 4)
    x[3] = np.where(x[3] % 3, 255, 0)
    gdal.write("alpha.tif", x, "-colorinterp red,green,blue,alpha")
    gdal.translate("alpha.tif", "masked.tif", f"-b 1 -b 2 -b 3 -mask 4 {TILED}")
    expected = np.where(x[3], x[:3], np.nan)
    for name in "alpha.tif", "masked.tif":
        assert_array_equal(run("float32(x[:3, ::2])", x=name), expected[:, ::2])
    assert_allclose(run("mean(x)", x="masked.tif", out="y.npy"), np.nanmean(expected))
    assert_array_equal(run("x", "--nodata", "x=none", x="masked.tif"), x[:3])
    assert_array_equal(run("take(float32(x), [7, 2], axis=1)", x="masked.tif"), expected[:, [7, 2]])
    assert "nodata" in refused(command("x", x="masked.tif"))
    assert "uint8" in refused(command("x + x", "--nodata", "y=1", x="masked.tif"))


def test_each_band_may_have_its_own_nodata():
    x = values("uint8", 2) % 4
    gdal.translate(gdal.write("x.tif", x), "x.vrt", "-a_nodata 1")
    text = Path("x.vrt").read_text()
    Path("x.vrt").write_text(text.replace("<NoDataValue>1", "<NoDataValue>2", 1))
    assert_array_equal(run("is_valid(x)", x="x.vrt"), [x[0] != 2, x[1] != 1])


# ---- Nothing is misread


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        *[(f"x.{extension}", "") for extension in ("tif", "png", "jpg", "pix", "map")],
        ("x.tif", TILED),
        ("x", "-of ENVI"),
        ("x.gpkg", on_grid()),
    ],
)
def test_a_short_file_is_an_error(name, arguments):
    gdal.write(name, values("uint8"), arguments)
    os.truncate(name, os.path.getsize(name) - 500)
    assert f"{name}: " in refused(command("x", x=name))
    assert "x.vrt: " in refused(command("x", x=vrt(name)))


@each("version", ["NC", "NC2"])
def test_a_short_netcdf_file_is_an_error(version):
    gdal.write("x.nc", values("uint16").view("int16"), f"-co FORMAT={version}")
    source = vrt('NETCDF:"x.nc":Band1')
    run("x", x=source)
    os.truncate("x.nc", os.path.getsize("x.nc") - 1)
    for name in "x.nc", source:
        assert "x.nc: is too short" in refused(command("x", x=name))


@each("mode", [0, 0x200])
def test_netcdf_records_must_be_whole_but_for_their_padding(mode):
    gdal.write_records("x.nc", mode)
    os.truncate("x.nc", os.path.getsize("x.nc") - 2)
    assert run("max(x)", x="x.nc:b", out="y.npy") == 7
    os.truncate("x.nc", os.path.getsize("x.nc") - 1)
    assert "x.nc: is too short" in refused(command("x", x="x.nc:b"))


@each("sidecar", ["x.png.msk", "x.png.aux.xml"])
def test_a_short_sidecar_is_an_error(sidecar):
    gdal.write("x.png", values("uint8"), f"-mask 1 {on_grid()}")
    os.truncate(sidecar, 40)
    for name in "x.png", vrt("x.png"):
        assert f"{sidecar}: " in refused(command("x", x=name))


@pytest.mark.parametrize("options", [DIFFERENCES, "-co INTERLEAVE=BAND", "-co PREDICTOR=2"])
def test_a_damaged_tile_is_an_error(options):
    name = gdal.write("x.tif", values("uint16", 2) // 300, f"{TILED} {options}")
    data = bytearray(Path(name).read_bytes())
    data[5000:5100] = bytes(100)
    Path("x.tif").write_bytes(data)
    assert "x.tif: cannot read" in refused(command("x", x="x.tif"))


@each("bands", [1, 3])
@each("layout", {"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (1, 2, 0)}.items())
def test_envi_in_either_byte_order_after_a_header(layout, bands):
    x, (interleave, axes) = values("int16", bands), layout
    for big, dtype in enumerate(["<i2", ">i2"]):
        Path("x.img").write_bytes(b"odd" + x.transpose(axes).astype(dtype).tobytes())
        Path("x.hdr").write_text(
            f"ENVI\nsamples = {COLS}\nlines = {ROWS}\nbands = {bands}\ndata type = 2\n"
            f"Header Offset = 3\ninterleave = {interleave}\nbyte order = {big}\n"
        )
        assert_array_equal(gdal.read("x.img"), x.squeeze())
        assert_array_equal(run("x", x="x.img", out="y.npy"), x.squeeze())
        part = run("x[..., 5:, ::2]", "--memory", "2M", x="x.img", out="y.npy")
        assert_array_equal(part, x.squeeze()[..., 5:, ::2])


def spoil_tile(name, start):
    """A sound stream that is too long fills the tile, and ends in the wrong checksum."""
    with open(name, "r+b") as file:
        file.seek(start)
        file.write(zlib.compress(bytes(50_000))[:-4] + b"oops")
    return f"{name}: the block at byte {start} is damaged"


@each("inside", [True, False])
def test_a_damaged_tile_of_a_mask_is_an_error(inside, monkeypatch):
    monkeypatch.setenv("GDAL_TIFF_INTERNAL_MASK", "YES" if inside else "NO")
    gdal.write("x.tif", values("uint8") % 2, f"-mask 1 {TILED}")
    gdal.translate("x.tif", "x.vrt")
    message = spoil_tile("x.tif" if inside else "x.tif.msk", gdal.first_block("x.tif", mask=True))
    for name in "x.tif", "x.vrt":
        assert message in refused(command("float32(x)", x=name))


@each("options", ["", "-co BIGTIFF=YES -co ENDIANNESS=BIG"])
def test_a_damaged_tile_of_an_overview_is_an_error_where_it_is_read(options):
    x = values("uint16") // 300
    gdal.add_overview(gdal.write("x.tif", x, f"{TILED} {options}"))
    gdal.translate("x.tif", "half.vrt", "-outsize 50% 50%")
    assert_array_equal(run("x", x="half.vrt"), x[::2, ::2])
    message = spoil_tile("x.tif", gdal.first_block("x.tif", overview=True))
    assert message in refused(command("x", x="half.vrt"))
    assert_array_equal(run("x", x=vrt("x.tif")), x)


def test_one_tall_strip_is_read_and_checked():
    x = seeded("strip").integers(0, 200, (2100, 600), "uint8")
    gdal.write("x.tif", x, "-co COMPRESS=DEFLATE -co BLOCKYSIZE=2100")
    assert_array_equal(run("x", x="x.tif"), x)
    with open("x.tif", "r+b") as file:
        file.seek(-4, os.SEEK_END)
        file.write(b"oops")
    assert "is damaged" in refused(command("x[:5]", x="x.tif"))


def test_data_that_only_looks_deflated_is_read():
    x = np.full((ROWS, COLS), 0x9C78, "<u2")
    assert_array_equal(run("x", x=gdal.write("x.tif", x)), x)


@each("sharing", ["", 'shared="0"'])
def test_threads_do_not_share_a_raw_bands_place_in_its_file(sharing):
    x = seeded("raw").integers(0, 2**16, (10_000, COLS), "uint16")
    x.tofile("x.bin")
    outer = Path(vrt(raw_vrt("x.bin", len(x)), "outer.vrt", len(x)))
    outer.write_text(outer.read_text().replace("relativeToVRT", f"{sharing} relativeToVRT"))
    inputs = dict.fromkeys("abcde", outer)
    for _ in range(5):
        y = run("a ^ b ^ c ^ d ^ e", "--threads", "8", "--memory", "32M", out="y.npy", **inputs)
        assert np.array_equal(y, x)


def test_a_damaged_tile_behind_a_vrt_is_an_error_where_it_is_read():
    x = values("uint16") // 300
    message = spoil_tile("x.tif", gdal.first_block(gdal.write("x.tif", x, TILED)))
    outer = vrt(vrt("x.tif", "inner.vrt"))
    assert message in refused(command("x", x=outer))

    size = f'xSize="{COLS}" ySize="{ROWS - 48}"/>'
    rectangles = f'<SrcRect xOff="0" yOff="48" {size}<DstRect xOff="0" yOff="0" {size}'
    inner = Path("inner.vrt")
    inner.write_text(
        inner.read_text().replace("</SourceFilename>", "</SourceFilename>" + rectangles)
    )
    assert_array_equal(run("x[:-48]", x=outer), x[48:])


def test_a_missing_or_short_source_is_an_error():
    assert "gone.tif: cannot open" in refused(command("x", x=vrt(vrt("gone.tif", "inner.vrt"))))
    values()[1:].tofile("x.bin")
    assert "x.bin: is too short" in refused(command("x", x=raw_vrt("x.bin")))
    assert "x.vrt: " in refused(command("x", x=vrt("x.vrt")))


def test_a_closed_file_is_an_error_but_a_closed_working_folder_is_not():
    x = values("int16", 2)
    gdal.write("x.nc", x)
    gdal.write("x.zarr", x[0], "-of Zarr")
    as_user = [] if os.geteuid() else ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    if subprocess.run([*as_user, "true"]).returncode:
        pytest.skip("root cannot give up its rights")
    os.chmod("x.zarr/x/0.0", 0)
    assert "0.0: cannot open: Permission denied" in refused(as_user + command("x", x="x.zarr"))

    line = command("x", x=Path("x.nc:Band2").absolute(), out=Path("y.npy").absolute())
    os.mkdir("closed")
    subprocess.check_call([*as_user, "sh", "-c", 'chmod 600 . && "$@"', "sh", *line], cwd="closed")
    assert_array_equal(np.load("y.npy"), x[1])


def test_what_is_no_raster_is_an_error():
    Path("x.dat").write_bytes(b"\1" * 999)
    assert 'format="raw"' in refused(command("x", x="x.dat"))
    Path("x.tif").write_bytes(b"II*\0" + b"\xff" * 99)
    assert "x.tif: " in refused(command("x", x="x.tif"))


def test_the_network_is_never_used():
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/x.tif"
        Path("x.wms").write_text(
            f'<GDAL_WMS><Service name="WMS"><ServerUrl>{url}</ServerUrl></Service></GDAL_WMS>'
        )
        for source in url, f"/vsicurl/{url}", f'NETCDF:"{url}":x', "x.wms":
            assert "only" in refused(command("x", x=vrt(source)))
            refused(command("x", x=source))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_source_that_changes_during_the_run_is_an_error():
    gdal.write("x.tif", values())
    slow = "sum(sin(float64(x)[:, :, None] + arange(2000)), axis=2)"
    run("x", x=vrt("x.tif"), out="y.npy")
    with subprocess.Popen(command(slow, x="x.vrt"), stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            os.utime("x.tif", ns=(0, time.time_ns()))
            time.sleep(0.002)
        assert "x.tif: changed during the run" in process.stderr.read()
    assert not Path("y.tif").exists()
