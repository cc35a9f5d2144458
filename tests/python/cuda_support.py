"""The doubles of CUDA's libraries, and device buffers made with nothing but the driver."""

import ctypes
from ctypes import byref, c_char_p, c_int32, c_size_t, c_uint64, c_void_p, py_object, pythonapi
from functools import cache
from os import environ
from pathlib import Path

import numpy as np

from command_line import COMMAND

DRIVER_DOUBLE = COMMAND.parent / "tests/cuda/cuda/libcuda.so.1"
NVRTC_DOUBLE = COMMAND.parent / "tests/cuda/nvrtc/libnvrtc.so.13"
TOOLKIT = Path(environ.get("CUDA_HOME", "/usr/local/cuda"))
REAL_NVRTC = min(TOOLKIT.glob("lib64/libnvrtc.so.*"), default=None)

DLPACK_CUDA = 2


def library_path(*libraries):
    folders = [str(library.parent) for library in libraries if library]
    return ":".join(filter(None, [*folders, environ.get("LD_LIBRARY_PATH")]))


def load_doubles():
    """From now on this process and its children find them in place of the real libraries."""
    environ["LD_LIBRARY_PATH"] = library_path(DRIVER_DOUBLE, NVRTC_DOUBLE)
    for library in DRIVER_DOUBLE, NVRTC_DOUBLE:
        ctypes.CDLL(library)


@cache
def driver():
    """With device 0's primary context current, or None."""
    try:
        library = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    device, context = c_int32(), c_void_p()
    if library.cuInit(0) or library.cuDeviceGet(byref(device), 0):
        return None
    assert library.cuDevicePrimaryCtxRetain(byref(context), device) == 0
    assert library.cuCtxPushCurrent_v2(context) == 0
    return library


def call(function, *arguments):
    assert (result := getattr(driver(), function)(*arguments)) == 0, (function, result)


def new_stream():
    call("cuStreamCreate", byref(stream := c_void_p()), 1)
    return stream.value


def pinned_copy(array):
    """Never freed."""
    call("cuMemHostAlloc", byref(at := c_void_p()), c_size_t(array.nbytes), 0)
    copy = np.frombuffer((ctypes.c_char * array.nbytes).from_address(at.value), array.dtype)
    copy[...] = array.ravel()
    return copy


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_uint64),
        ("device_type", c_int32),
        ("device", c_int32),
        ("rank", c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", c_uint64),
    )


def tensor_in(capsule):
    versioned = "versioned" in repr(capsule)
    get = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", pythonapi))
    at = get(capsule, b"dltensor_versioned" if versioned else b"dltensor")
    return Tensor.from_address(at + 32 * versioned)


def download(address, array, stream=None):
    size, to = c_size_t(array.nbytes), c_void_p(array.ctypes.data)
    call("cuMemcpyDtoHAsync_v2", to, c_uint64(address), size, c_void_p(stream))
    call("cuStreamSynchronize", c_void_p(stream))


def fetch(result, stream=None):
    """What a consumer of DLPack sees in a graphrun.DeviceArray."""
    tensor = tensor_in(capsule := result.__dlpack__(stream=stream or 1, max_version=(1, 0)))
    assert (tensor.device_type, tensor.device) == result.__dlpack_device__() == (DLPACK_CUDA, 0)
    kind = {0: "int", 1: "uint", 2: "float", 5: "complex"}.get(tensor.code)
    dtype = np.dtype(f"{kind}{tensor.bits}" if kind else {4: "bfloat16", 6: "bool"}[tensor.code])
    shape, strides = tensor.shape[: tensor.rank], tensor.strides[: tensor.rank]
    download(tensor.data + tensor.byte_offset, flat := np.empty(int(np.prod(shape)), dtype), stream)
    del capsule
    return np.ndarray(shape, dtype, flat, strides=[stride * dtype.itemsize for stride in strides])


class OnDevice:
    """A copy of an array on device 0, and a view of that copy, shown through DLPack."""

    def __init__(self, array, view=lambda whole: whole):
        self.whole = np.array(array, order="C")
        self.view = view(self.whole)
        self.streams = []  # that it was asked to be ready for
        call("cuMemAlloc_v2", byref(address := c_uint64()), c_size_t(max(self.whole.nbytes, 1)))
        self.address = address.value
        self.upload(self.whole)
        call("cuStreamSynchronize", None)

    def __del__(self):
        call("cuCtxSynchronize")
        call("cuMemFree_v2", c_uint64(self.address))

    def upload(self, array, stream=None):
        source, size = c_void_p(array.ctypes.data), c_size_t(array.nbytes)
        call("cuMemcpyHtoDAsync_v2", c_uint64(self.address), source, size, c_void_p(stream))

    def fetch(self, stream=None):
        download(self.address, self.whole, stream)
        return self.view

    def __dlpack_device__(self):
        return DLPACK_CUDA, 0

    def __dlpack__(self, *, stream, max_version):
        self.streams.append(stream)
        tensor = tensor_in(capsule := self.view.__dlpack__(max_version=max_version))
        tensor.byte_offset = self.view.ctypes.data - self.whole.ctypes.data
        tensor.data, tensor.device_type = self.address, DLPACK_CUDA
        return capsule


class Exchange(ctypes.Structure):
    """DLPack's table of C functions, as far as graphrun uses it."""

    View = ctypes.PYFUNCTYPE(ctypes.c_int, py_object, ctypes.POINTER(Tensor))
    CurrentStream = ctypes.PYFUNCTYPE(ctypes.c_int, c_int32, c_int32, ctypes.POINTER(c_void_p))
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("unused", c_void_p * 4),
        ("view", View),
        ("current_stream", CurrentStream),
    )


@Exchange.View
def view_of(array, tensor):
    tensor[0] = tensor_in(array.capsule)
    return 0


@Exchange.CurrentStream
def current_stream(_type, _device, stream):
    stream[0] = LikeTorch.stream
    return 0


class LikeTorch(OnDevice):
    """Offers that table, and has a current stream, as a tensor of PyTorch's does."""

    stream = None
    requires_grad = False
    table = Exchange((1, 3), view=view_of, current_stream=current_stream)
    __dlpack_c_exchange_api__ = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(
        ("PyCapsule_New", pythonapi)
    )(byref(table), table_name := b"dlpack_exchange_api", None)

    def __init__(self, array):
        super().__init__(array)
        self.capsule = self.__dlpack__(stream=None, max_version=(1, 0))
        self.streams.clear()

    def is_neg(self):
        return False
