"""Rasters, against GDAL itself."""

import json
import os
import resource
import socket
import subprocess
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdal_support as gdal
from support import BFLOAT16, each, random_values, seeded

COMMAND = Path(os.environ.get("GRAPHRUN_COMMAND", "build/graphrun")).resolve()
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


def vrt(source, name="x.vrt"):
    Path(name).write_text(
        f'<VRTDataset rasterXSize="{COLS}" rasterYSize="{ROWS}">'
        '<VRTRasterBand dataType="UInt16" band="1"><SimpleSource>'
        f'<SourceFilename relativeToVRT="1">{source}</SourceFilename><SourceBand>1</SourceBand>'
        "</SimpleSource></VRTRasterBand></VRTDataset>"
    )
    return name


def raw_vrt(source):
    Path("x.vrt").write_text(
        f'<VRTDataset rasterXSize="{COLS}" rasterYSize="{ROWS}">'
        '<VRTRasterBand dataType="UInt16" band="1" subClass="VRTRawRasterBand">'
        f'<SourceFilename relativeToVRT="1">{source}</SourceFilename>'
        "</VRTRasterBand></VRTDataset>"
    )
    return "x.vrt"


# ---- Reading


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
    [("x.tif", ""), ("x.tif", TILED), ("x.png", ""), ("x.jpg", ""), ("x", "-of ENVI")],
)
def test_a_short_file_is_an_error(name, arguments):
    gdal.write(name, values("uint8"), arguments)
    os.truncate(name, os.path.getsize(name) - 500)
    assert f"{name}: " in refused(command("x", x=name))
    assert "x.vrt: " in refused(command("x", x=vrt(name)))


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


def test_a_damaged_tile_behind_a_vrt_is_an_error_where_it_is_read():
    x = values("uint16") // 300
    data = bytearray(Path(gdal.write("x.tif", x, TILED)).read_bytes())
    # A sound stream that is too long fills the first tile, and ends in the wrong checksum.
    start = data.index(b"\x78\x9c")
    stream = zlib.compress(bytes(64 * 48 * 2 + 999))[:-4] + b"oops"
    data[start : start + len(stream)] = stream
    Path("x.tif").write_bytes(data)
    outer = vrt(vrt("x.tif", "inner.vrt"))
    assert "x.tif: the block at row 0, column 0 is damaged" in refused(command("x", x=outer))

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


# ---- Georeferencing

BLOCKS = "reshape(x[:, :276], (100, 3, 69, 4))"


@pytest.mark.parametrize(
    ("expression", "corner", "size"),
    [
        ("x * 2 + mean(x) - mean(x, axis=0)", (0, 0), (1, 1)),
        ("x[10:, 20:50]", (20, 10), (1, 1)),
        ("x[7:8]", (0, 7), (1, 1)),
        ("x[1::3, ::2]", (-0.5, 0), (2, 3)),
        ("x[::-1]", (0, ROWS), (1, -1)),
        (f"mean({BLOCKS}, axis=(1, 3))", (0, 0), (4, 3)),
        ("sum(reshape(x[20:], (2, 140, 14, 20)), axis=(1, 3))", (0, 20), (20, 140)),
        ("repeat(repeat(x[5:], 2, axis=0), 3, axis=1)", (0, 5), (1 / 3, 1 / 2)),
        (
            f"reshape({BLOCKS} - max({BLOCKS}, axis=(1, 3), keepdims=True), (300, 276))",
            (0, 0),
            (1, 1),
        ),
        ("x[2:, 1:-1] + x[:-2, 1:-1] - x[1:-1, 2:] - x[1:-1, :-2]", (1, 1), (1, 1)),
        ("mean(stack([x, -x]), axis=0)", (0, 0), (1, 1)),
        ("concatenate([x[10:50], x[50:]], axis=0)", (0, 10), (1, 1)),
        ("take(arange(2.0), int32(x > 0))", (0, 0), (1, 1)),
        ("is_valid(x)", (0, 0), (1, 1)),
    ],
)
def test_the_grid_follows_the_pixels(expression, corner, size):
    run(expression, x=gdal.write("x.tif", values("float32"), on_grid()))
    about = gdal.info("y.tif")
    expected = 500000 + 30 * corner[0], 30 * size[0], 0, 4000000 - 30 * corner[1], 0, -30 * size[1]
    assert_allclose(about["geoTransform"], expected, atol=1e-6, rtol=0)
    assert about["coordinateSystem"] == gdal.info("x.tif")["coordinateSystem"]


@each(
    "expression",
    [
        f"reshape(x, ({COLS}, {ROWS}))",
        "x + x[::-1]",
        "x[:100] + x[200:]",
        "concatenate([x[50:], x[:50]], axis=0)",
        "take(x, [3, 1, 2], axis=0)",
        "broadcast_to(x[0], (5, 280))",
    ],
)
def test_the_grid_is_dropped_where_it_cannot_be_right(expression):
    run(expression, x=gdal.write("x.tif", values("float32"), on_grid()))
    assert not {"geoTransform", "coordinateSystem"} & set(gdal.info("y.tif"))


def random_rearrangement(rng):
    """An expression that slices, turns and averages x, which is (2, rows, cols)."""
    text, shape = "x", [ROWS, COLS]
    for _ in range(4):
        steps = rng.choice([1, 1, 2, -1, -3], 2)
        starts = [
            n // 9 if step > 0 else n - 1 - n // 9 for n, step in zip(shape, steps, strict=True)
        ]
        text += f"[:, {starts[0]}::{steps[0]}, {starts[1]}::{steps[1]}]"
        shape = [len(range(n)[a::step]) for n, a, step in zip(shape, starts, steps, strict=True)]
        if rng.random() < 0.3:
            text, shape = f"transpose({text}, (0, 2, 1))", shape[::-1]
        if rng.random() < 0.4 and min(shape) > 40:
            down, across = map(int, rng.choice([1, 2, 3, 10], 2))
            shape = rows, cols = shape[0] // down, shape[1] // across
            whole = f"{text}[:, :{rows * down}, :{cols * across}]"
            text = f"mean(reshape({whole}, {2, rows, down, cols, across}), axis=(2, 4))"
    return text


def test_pixels_that_hold_their_coordinates_stay_right():
    def centres(path):
        about = gdal.info(path)
        row, col = np.indices(about["size"][::-1]) + 0.5
        return np.tensordot(np.reshape(about["geoTransform"], (2, 3)), [row * 0 + 1, col, row], 1)

    gdal.write("x.tif", centres(gdal.write("x.tif", values(), on_grid())), on_grid())
    expressions = [random_rearrangement(seeded(i)) for i in range(40)]
    statements = "".join(f"\ny{i} = {text}" for i, text in enumerate(expressions))
    run(f"x{statements}", *(f"-oy{i}=y{i}.tif" for i in range(40)), x="x.tif")
    for i, text in enumerate(expressions):
        assert_allclose(
            gdal.read(f"y{i}.tif"), centres(f"y{i}.tif"), atol=1e-6, rtol=0, err_msg=text
        )


def test_a_window_and_a_transpose():
    gdal.write("x.tif", values("uint8", 3), on_grid())
    run("x[1]", "--window", "100:200, 50:", x="x.tif")
    assert gdal.info("y.tif")["geoTransform"] == [501500, 30, 0, 3997000, 0, -30]
    run("transpose(x, (0, 2, 1))", x="x.tif")
    assert gdal.info("y.tif")["geoTransform"] == [500000, 0, 30, 4000000, -30, 0]


def test_control_points_move_with_the_pixels():
    points = "-a_srs EPSG:4326 -gcp 0 0 10 50 5 -gcp 280 0 11 50 6 -gcp 20 300 10 49 7"
    gdal.write("x.tif", values("float32"), points)
    run("mean(reshape(a[20:] + b[20:], (140, 2, 70, 4)), axis=(1, 3))", a="x.tif", b="x.tif")
    found = gdal.info("y.tif")["gcps"]
    assert [[p[key] for key in ("pixel", "line", "x", "y", "z")] for p in found["gcpList"]] == [
        [0, -10, 10, 50, 5],
        [70, -10, 11, 50, 6],
        [5, 140, 10, 49, 7],
    ]
    assert "4326" in found["coordinateSystem"]["wkt"]


@each("other", [on_grid(x=500015), on_grid(size=31), on_grid(crs="-a_srs EPSG:32634")])
def test_rasters_on_different_grids_are_an_error(other):
    x = values("float32")
    inputs = {"a": gdal.write("a.tif", x, on_grid()), "b": gdal.write("b.tif", x, other)}
    for expression in "a + b", "stack([a, b])":
        assert "different grids" in refused(command(expression, out="y.npy", **inputs))
    run("mean(b) - a", **inputs)
    assert gdal.info("y.tif")["geoTransform"] == gdal.info("a.tif")["geoTransform"]


def test_rasters_may_be_brought_to_one_grid():
    x = values("float32")
    np.save("plain.npy", x[20:])
    inputs = {
        "a": gdal.write("a.tif", x, on_grid()),
        "b": gdal.write(
            "b", x[:140, :140], "-of ENVI " + on_grid(y=3999400, size=60, shape=(140, 140))
        ),
        "c": "plain.npy",
    }
    run("c + repeat(repeat(b, 2, axis=0), 2, axis=1) + a[20:]", **inputs)
    assert_allclose(gdal.info("y.tif")["geoTransform"], [500000, 30, 0, 3999400, 0, -30], atol=1e-6)


def test_a_system_that_geotiff_cannot_hold_goes_in_a_sidecar():
    gdal.write("x.tif", values(), on_grid(crs="-a_srs ESRI:54099"))
    run("x", x="x.tif")
    assert gdal.info("y.tif")["coordinateSystem"] == gdal.info("x.tif")["coordinateSystem"]


# ---- Writing


@each("codec", ["none", "deflate", "DEFLATE:9", "zstd", "lzw", "lzma", "packbits"])
def test_codecs(codec):
    x = values("int16", 4) // 4096
    np.save("x.npy", x)
    assert_array_equal(run("x", "--compress", codec, x="x.npy"), x)
    about = gdal.info("y.tif")
    compression = about["metadata"]["IMAGE_STRUCTURE"].get("COMPRESSION", "NONE")
    assert compression == codec.upper().split(":")[0]
    assert about["bands"][0]["block"] == [256, 256]


@each("dtype", ["bool", "float16", BFLOAT16])
def test_types_that_geotiff_lacks_are_widened(dtype):
    np.save("x.npy", values(dtype))
    assert_array_equal(run("x", x="x.npy"), values(dtype).astype("float32"))


def test_a_raster_that_may_pass_4_gib_is_a_bigtiff():
    np.save("x.npy", np.arange(256.0)[None])
    run("x", x="x.npy")
    subprocess.run(
        command("broadcast_to(x, (1400000, 256))", "--compress", "zstd", x="x.npy", out="big.tif"),
        check=True,
    )
    versions = [max(Path(name).read_bytes()[2:4]) for name in ("y.tif", "big.tif")]
    assert versions == [42, 43]
    assert_array_equal(
        gdal.read(gdal.translate("big.tif", "end.tif", "-srcwin 0 1399999 256 1")), np.load("x.npy")
    )


@pytest.mark.parametrize(
    ("expression", "out", "options", "message"),
    [
        ("x[0]", "y.tif", [], "the shape is (280,)"),
        ("x[:0]", "y.tif", [], "the shape is (0, 280)"),
        ("x", "y.tif", ["--compress", "jpeg"], "the codecs are"),
        ("x", "y.tif", ["--compress", "lzw:3"], "the codecs are"),
        ("x", "y.tif:band", [], "leave out"),
        ("complex(x, x)", "y.png", [], "abs("),
        ("stack([x, x])", "y.png", [], "3 or 4 bands"),
    ],
)
def test_what_cannot_be_written_is_refused(expression, out, options, message):
    np.save("x.npy", values("float32"))
    assert message in refused(command(expression, *options, x="x.npy", out=out))


@pytest.mark.parametrize(("out", "codec"), [("y.tif", "none"), ("y.tif", "lzw"), ("y.png", "none")])
def test_a_failed_write_leaves_the_old_file(out, codec):
    np.save("x.npy", values("float32"))
    run("x", "--compress", codec, x="x.npy", out=out)
    Path(f"{out}.aux.xml").write_text("<PAMDataset/>")
    limit = os.path.getsize(out) - 1
    arguments = command("x", "--compress", codec, x="x.npy", out=out)
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))}
    assert "File too large" in refused(arguments, **limited)


def test_replacing_a_raster_removes_its_own_sidecars_and_nothing_else():
    x, scene = values(), "LC08_L2SP_042034_20200101_20200102_02_T1"
    band = gdal.write(f"{scene}_B4.TIF", x, "-co TFW=YES " + on_grid())
    others = [f"{scene}_MTL.txt", f"{scene}_B5.TIF.aux.xml", f"{scene}_B4.wld", f"{scene}_B4.IMD"]
    for name in *others, f"{band}.ovr", f"{band}.aux.xml":
        Path(name).write_text("<PAMDataset/>")
    assert_array_equal(run("x // 2", x=band, out=band), x // 2)
    assert sorted(os.listdir()) == sorted([band, *others])


def test_a_picture_of_bytes_is_exact():
    x = values("uint8", 3)
    np.save("x.npy", x)
    for expression, expected in [("x", x), ("transpose(x, (1, 2, 0))", x), ("x[0] > 9", x[0] > 9)]:
        picture = run(expression, x="x.npy", out="y.png")
        assert_array_equal(picture, expected * (255 if expected.dtype == bool else 1))
    assert sorted(os.listdir()) == ["x.npy", "y.png"]


@each("dtype", ["int16", "float16", "float64"])
def test_a_picture_is_stretched_and_has_gaps(dtype):
    x = np.arange(-500, 500).reshape(20, 50).astype(dtype)
    x[-1, -1] = 30000
    np.save("x.npy", x)
    grey, alpha = run("where(x != 0, x, nodata)", "--nodata", "y=-999", x="x.npy", out="y.png")
    assert_array_equal(alpha, (x != 0) * 255)
    stretched = np.interp(x, np.percentile(x.astype(float), [2, 98]), [0, 255])
    assert_allclose(grey[x != 0], stretched[x != 0], atol=1)
