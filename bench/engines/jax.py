"""JAX: `jit` of the plain formulas. Each call donates its results' buffers to the next."""

import importlib

import numpy as np

import formulas
from engines import Job
from rows import Array, Row

jax = importlib.import_module("jax")
VERSION = jax.__version__

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)  # every call is waited for anyway
jax.devices()  # starts the backend, which is no part of a first call


def prepare(row: Row, inputs: dict[str, Array], outputs: list[Array]) -> Job:
    formula = getattr(formulas, row.name)
    function = jax.jit(lambda _, *x: formula(jax.numpy, *x), donate_argnums=0, keep_unused=True)
    operands = [jax.numpy.array(x) for x in inputs.values()]
    results = tuple(jax.numpy.array(x) for x in outputs)

    def call() -> None:
        nonlocal results
        results = function(results, *operands)
        results[0].block_until_ready()

    return Job(call, lambda: [np.asarray(x) for x in results])
