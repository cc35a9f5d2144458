"""Lets the same suite run on any backend and on either CPU tier."""

import pytest

pytest.register_assert_rewrite("support", "compare")


def pytest_addoption(parser):
    parser.addoption("--backend", help="run every graph on this backend")
    parser.addoption("--compile", default="off", choices=["off", "auto", "wait"])


def pytest_configure(config):
    import support

    support.OPTIONS.update(backend=config.getoption("backend"), compile=config.getoption("compile"))
