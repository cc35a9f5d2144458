"""Writing GeoTIFF and PNG, against GDAL itself."""

import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdal_support as gdal
from raster_support import (
    command,
    in_empty_folder,  # noqa: F401
    on_grid,
    refused,
    run,
    values,
)
from support import BFLOAT16, each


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
