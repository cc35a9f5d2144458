"""Runs a graph of tensor operations over arrays of any size, in one fused pass."""

from graphrun._core import DeviceArray, Error, Graph, __version__, evaluate, load, ops, parse

__all__ = ["DeviceArray", "Error", "Graph", "__version__", "evaluate", "load", "ops", "parse"]
