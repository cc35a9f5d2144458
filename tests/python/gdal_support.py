"""GDAL's own C library, to make rasters and to read ours."""

import ctypes
import ctypes.util
import json
import shlex
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_void_p

import numpy as np
import pytest

LIBRARY = ctypes.util.find_library("gdal")
if not LIBRARY:
    pytest.skip("GDAL is not installed", allow_module_level=True)
gdal = ctypes.CDLL(LIBRARY)
gdal.GDALAllRegister()

TYPES = {
    "uint8": "Byte",
    "uint16": "UInt16",
    "int16": "Int16",
    "uint32": "UInt32",
    "int32": "Int32",
    "uint64": "UInt64",
    "int64": "Int64",
    "float32": "Float32",
    "float64": "Float64",
    "complex64": "CFloat32",
    "complex128": "CFloat64",
}
DTYPES = {name: dtype for dtype, name in TYPES.items()} | {"Int8": "int8"}
# A coordinate system that GeoTIFF cannot hold.
ROTATED_POLE = "+proj=ob_tran +o_proj=longlat +o_lat_p=40 +o_lon_p=0 +lon_0=10 +R=6371000"


def call(name, result, *arguments):
    function = gdal[name]
    function.restype = result
    value = function(*arguments)
    return c_void_p(value) if result is c_void_p else value


def words(text):
    encoded = [word.encode() for word in shlex.split(text)]
    return (c_char_p * (len(encoded) + 1))(*encoded)


@contextmanager
def opened(path, writing=False):
    dataset = call("GDALOpen", c_void_p, str(path).encode(), int(writing))
    assert dataset, path
    yield dataset
    call("GDALClose", None, dataset)


def info(path):
    """As gdalinfo -json."""
    options = call("GDALInfoOptionsNew", c_void_p, words("-json"), None)
    with opened(path) as dataset:
        return json.loads(call("GDALInfo", c_char_p, dataset, options))


def translate(source, target, arguments=""):
    """As gdal_translate."""
    options = call("GDALTranslateOptionsNew", c_void_p, words(arguments), None)
    with opened(source) as dataset:
        result = call("GDALTranslate", c_void_p, str(target).encode(), dataset, options, None)
        assert result, target
        call("GDALClose", None, result)
    return target


def add_overview(path):
    """Of half the size, inside the file."""
    with opened(path, writing=True) as dataset:
        levels = 1, (c_int * 1)(2)
        call("GDALBuildOverviews", c_int, dataset, b"NEAREST", *levels, 0, None, None, None)


def first_block(path, mask=False, overview=False):
    """Its offset in the TIFF that holds it."""
    with opened(path) as dataset:
        band = call("GDALGetRasterBand", c_void_p, dataset, 1)
        if mask:
            band = call("GDALGetMaskBand", c_void_p, band)
        if overview:
            band = call("GDALGetOverview", c_void_p, band, 0)
        return int(call("GDALGetMetadataItem", c_char_p, band, b"BLOCK_OFFSET_0_0", b"TIFF"))


def write_records(path, mode):
    """With netCDF's own library: two variables of 3 records of 5 x 3 int16, 7 in the last place."""
    file, number, size = c_int(), ctypes.byref(c_int()), ctypes.c_size_t
    gdal.nc_create(path.encode(), mode, ctypes.byref(file))
    for name, length in (b"time", 0), (b"y", 5), (b"x", 3):
        gdal.nc_def_dim(file, name, size(length), number)
    for name in b"a", b"b":
        gdal.nc_def_var(file, name, 3, 3, (c_int * 3)(0, 1, 2), number)
    gdal.nc_enddef(file)
    gdal.nc_put_var1_int(file, 1, (size * 3)(2, 4, 2), ctypes.byref(c_int(7)))
    assert gdal.nc_close(file) == 0


def transfer(dataset, array, writing):
    bands, rows, cols = array.reshape(-1, *array.shape[-2:]).shape
    band = call("GDALGetRasterBand", c_void_p, dataset, 1)
    kind, data = call("GDALGetRasterDataType", c_int, band), c_void_p(array.ctypes.data)
    whole = 0, 0, cols, rows, data, cols, rows, kind, bands, None, 0, 0, 0
    assert call("GDALDatasetRasterIO", c_int, dataset, writing, *whole) == 0


def read(path):
    about = info(path)
    bands = about["bands"]
    array = np.empty((len(bands), *about["size"][::-1]), DTYPES[bands[0]["type"]])
    with opened(path) as dataset:
        transfer(dataset, array, writing=False)
    if bands[0].get("metadata", {}).get("IMAGE_STRUCTURE", {}).get("PIXELTYPE") == "SIGNEDBYTE":
        array = array.view(np.int8)
    return array[0] if len(array) == 1 else array


def write(path, array, arguments=""):
    """The name picks the format, and the arguments are gdal_translate's."""
    bands, rows, cols = array.reshape(-1, *array.shape[-2:]).shape
    driver = call("GDALGetDriverByName", c_void_p, b"GTiff")
    kind = call("GDALGetDataTypeByName", c_int, TYPES[array.dtype.name].encode())
    draft, plain = "/vsimem/draft.tif", words("PHOTOMETRIC=MINISBLACK")
    dataset = call("GDALCreate", c_void_p, driver, draft.encode(), cols, rows, bands, kind, plain)
    transfer(dataset, np.ascontiguousarray(array), writing=True)
    call("GDALClose", None, dataset)
    return translate(draft, path, arguments)
