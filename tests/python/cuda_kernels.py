"""Collects the CUDA source of every graph that tests run, and compiles it all with a real NVRTC."""

import ctypes
import re
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import product
from multiprocessing import get_context
from os import devnull, environ, sched_getaffinity

import graphrun
from command_line import ROOT
from cuda_support import REAL_NVRTC, TOOLKIT, load_doubles

KERNELS_IN_PROGRAM = 50


def is_collecting():
    return "NVRTC_DOUBLE_IDLE" in environ


def rehearse(function, *arguments, **keywords):
    """All kernels are built before the first launch. That fails, so nothing is written."""
    with suppress(Exception):
        function(*arguments, **keywords)


class RehearsedGraph:
    def __init__(self, read, source, options):
        self.graph = read(source, **options)
        self.on_cuda = read(source, **options | {"backend": "cuda"})

    def __getattr__(self, name):
        return getattr(self.graph, name)

    def run(self, *arguments, **keywords):
        rehearse(self.on_cuda.plan, *arguments, **keywords)
        return self.graph.run(*arguments, **keywords)


def collect_into(path):
    """From now on each run is first planned for the double of CUDA, which notes the kernels."""
    environ.update(NVRTC_DOUBLE_SOURCES=path, NVRTC_DOUBLE_IDLE="1")
    environ.update(CUDA_DOUBLE_FAIL="cuLaunchKernel", GRAPHRUN_CACHE_DIR=devnull)
    load_doubles()
    evaluate, parse, load = graphrun.evaluate, graphrun.parse, graphrun.load

    def rehearse_and_evaluate(text, /, **keywords):
        rehearse(evaluate, text, **keywords | {"backend": "cuda"})
        return evaluate(text, **keywords)

    graphrun.evaluate = rehearse_and_evaluate
    graphrun.parse = lambda text, **options: RehearsedGraph(parse, text, options)
    graphrun.load = lambda path, **options: RehearsedGraph(load, path, options)


def kernels_in(sources):
    """What all start with, and the rest of each, once."""
    support = (ROOT / "backends/cuda/support.inc").read_text()
    start = sources[: sources.index(support)] + support
    return start, list(dict.fromkeys(sources.split(start)[1:]))


@cache
def nvrtc():
    for library in TOOLKIT.glob("lib64/libnvrtc-builtins.so.*"):
        ctypes.CDLL(library)
    return ctypes.CDLL(REAL_NVRTC)


def complaint_about(source, options):
    """The log of a failure to compile, or nothing."""
    environ["CUDA_CACHE_DISABLE"] = "1"  # where there is a driver, it would fill the user's cache
    program, size, library = ctypes.c_void_p(), ctypes.c_size_t(), nvrtc()
    library.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"all.cu", 0, None, None)
    listed = (ctypes.c_char_p * len(options))(*(option.encode() for option in options))
    failed = library.nvrtcCompileProgram(program, len(options), listed)
    library.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    library.nvrtcGetProgramLog(program, log := ctypes.create_string_buffer(size.value))
    library.nvrtcDestroyProgram(ctypes.byref(program))
    return f"error {failed}: {log.value.decode()}" if failed else ""


def library_options():
    text = (ROOT / "backends/cuda/compiler.c").read_text()
    return re.findall(r'"(--[\w=+-]+)"', text)


def programs_of(start, kernels):
    """NVRTC takes as long to start as to compile a kernel, so each program has many."""
    for first in range(0, len(kernels), KERNELS_IN_PROGRAM):
        group = [
            kernel.replace('extern "C"', "") for kernel in kernels[first:][:KERNELS_IN_PROGRAM]
        ]
        yield start + "".join(f"namespace n{i} {{\n{k}}}\n#undef W\n" for i, k in enumerate(group))


def hasty_options():
    """With fewer optimisations NVRTC takes half as long, from 12.9 on."""
    major, minor = ctypes.c_int(), ctypes.c_int()
    nvrtc().nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return ["--Ofast-compile=mid"] if (major.value, minor.value) >= (12, 9) else []


def complaints_about(start, kernels, architectures, options=()):
    targets = [
        [*library_options(), *options, f"--gpu-architecture=sm_{sm}"] for sm in architectures
    ]
    jobs = zip(*product(programs_of(start, kernels), targets), strict=True)
    with ProcessPoolExecutor(len(sched_getaffinity(0)), get_context("spawn")) as pool:
        return [complaint for complaint in pool.map(complaint_about, *jobs) if complaint]
