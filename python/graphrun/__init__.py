"""Runs a graph of tensor operations over arrays of any size, in one fused pass."""

from graphrun._core import Error, Graph, __version__, evaluate, load, ops, parse

__all__ = ["Error", "Graph", "__version__", "evaluate", "load", "ops", "parse"]
