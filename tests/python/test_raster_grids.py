"""The georeferencing of outputs, against GDAL itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gdal_support as gdal
from raster_support import (
    COLS,
    ROWS,
    command,
    in_empty_folder,  # noqa: F401
    on_grid,
    refused,
    run,
    values,
)
from support import each, seeded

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
    gdal.write("x.tif", values(), on_grid(crs=f"-a_srs '{gdal.ROTATED_POLE}'"))
    run("x", x="x.tif")
    assert "y.tif.aux.xml" in gdal.info("y.tif")["files"]
    assert gdal.info("y.tif")["coordinateSystem"] == gdal.info("x.tif")["coordinateSystem"]
