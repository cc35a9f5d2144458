"""Lets the same suite run on any backend and on either CPU tier."""

from os import environ
from tempfile import TemporaryDirectory

import pytest

pytest.register_assert_rewrite("support", "compare", "cuda_support")

# By a word in the test's name.
NOT_ON_DEVICES = {
    "fork": "a forked child has no devices",
    "can_interrupt": "it is timed for the CPU, and a launch cannot be cut short",
    "a_handler_that_returns": "it is timed for the CPU",
}


def pytest_addoption(parser):
    parser.addoption("--backend", help="run every graph on this backend")
    parser.addoption("--compile", default="off", choices=["off", "auto", "wait"])
    parser.addoption(
        "--cuda-double", action="store_true", help="run every graph on the double of CUDA"
    )
    parser.addoption(
        "--cuda-kernels", metavar="FILE", help="append every graph's CUDA source to it"
    )


def pytest_configure(config):
    import cuda_kernels
    import cuda_support
    import support

    backend = config.getoption("backend")
    if path := config.getoption("cuda_kernels"):
        cuda_kernels.collect_into(path)
    if config.getoption("cuda_double"):
        backend = "cuda"
        cuda_support.load_doubles()
        cache = TemporaryDirectory()  # a kernel that is cached would not be compiled
        config.add_cleanup(cache.cleanup)
        environ["GRAPHRUN_CACHE_DIR"] = cache.name
    support.OPTIONS.update(backend=backend, compile=config.getoption("compile"))


def pytest_runtest_setup(item):
    import support

    for word, reason in NOT_ON_DEVICES.items():
        if word in item.name and support.OPTIONS["backend"] not in (None, "cpu"):
            pytest.skip(reason)
