"""Random graphs of exact operations, over random types, shapes, broadcasts and strides."""

import numpy as np

from compare import difference
from reference import Approximate, value_of
from support import (
    BOOL,
    COMPLEXES,
    DTYPES,
    FLOATS,
    each,
    edge_values,
    evaluate,
    random_values,
    scattered,
    seeded,
)

UNARY = "negative abs square sqrt sign floor rint invert logical_not isnan conj real imag".split()
BINARY = """add add subtract subtract multiply multiply divide floor_divide remainder less equal
    greater_equal logical_and bitwise_and bitwise_or bitwise_xor""".split()
MOST_ELEMENTS = 200_000


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_slice(rng, extent):
    start, stop = (pick(rng, ["", "", rng.integers(-extent - 1, extent + 2)]) for _ in "ab")
    return pick(rng, [":", f"{start}:{stop}:{pick(rng, [1, 1, 2, -1, -3])}", "::-1", "-1"])


def random_elementwise(rng, x, y, z):
    forms = [f"{pick(rng, BINARY)}({x}, {y})" for _ in range(5)]
    forms += [f"{pick(rng, UNARY)}({x})", f"{pick(rng, DTYPES)}({x})", f"where({z}, {x}, {y})"]
    forms += [f"{pick(rng, BINARY)}({x}, {pick(rng, [1, 3, -2, 0.5])})"]
    forms += [f"add({pick(rng, ['maximum', 'minimum'])}({x}, {y}), 0)"]  # adding 0 turns -0 into 0
    return pick(rng, forms)


def random_move(rng, x, y, value):
    shape, axis = value.shape, rng.integers(value.ndim)
    reductions = ["any", "all"] if value.dtype in FLOATS + COMPLEXES else ["sum", "max", "min"]
    forms = [
        f"{x}[{', '.join(random_slice(rng, extent) for extent in shape)}]",
        f"transpose({x}, {tuple(rng.permutation(len(shape)).tolist())})",
        f"reshape({x}, {pick(rng, [-1, shape[::-1], (-1, shape[-1]), (*shape, 1)])})",
        f"broadcast_to({x}, {(2, *shape)})",
        f"repeat({x}, 2, axis={axis})",
        f"concatenate([{x}, {y}, {x}[::-1]], axis={axis})",
        f"stack([{x}, {y}], axis={axis})",
        f"take({x}, {rng.integers(-shape[axis], shape[axis], 3).tolist()}, axis={axis})",
        f"{pick(rng, reductions)}({x}, axis={axis}, keepdims={pick(rng, [True, False])})",
    ]
    return pick(rng, forms)


def random_node(rng, values):
    """An expression and its value. Most draws make no sense, and are drawn again."""
    while True:
        x, y, z = (pick(rng, list(values)[-pick(rng, [3, 99]) :]) for _ in "xyz")
        moves = values[x].ndim and rng.random() < 0.3
        text = random_move(rng, x, y, values[x]) if moves else random_elementwise(rng, x, y, z)
        try:
            if np.prod(np.broadcast_shapes(*(values[n].shape for n in (x, y, z)))) > MOST_ELEMENTS:
                continue
            value = value_of(text, values)
        except (TypeError, OverflowError, ValueError):
            continue
        if not isinstance(value, Approximate) and 0 < value.size <= MOST_ELEMENTS:
            return text, np.asarray(value)


def random_input(rng, dtype, shape):
    kept = [pick(rng, [extent, extent, extent, 1]) for extent in shape]
    x = random_values(rng, dtype, kept[pick(rng, [0, 0, rng.integers(len(shape) + 1)]) :])
    return np.where(rng.random(x.shape) < 0.05, rng.choice(edge_values(dtype), x.shape), x)


def random_graph(rng):
    """Statements, their inputs, and their outputs."""
    shape = [pick(rng, [1, 2, 3, 5, 8]) for _ in range(rng.integers(3))]
    shape.insert(rng.integers(len(shape) + 1), pick(rng, [4, 17, 65, 257, 1025]))
    dtypes = [pick(rng, DTYPES), pick(rng, DTYPES), BOOL]
    inputs = {f"in{i}": random_input(rng, dtypes[i % 3], shape) for i in (2, 0, 1, 3)}
    values, statements = dict(inputs), []
    for left in range(rng.integers(3, 25), -1, -1):
        name = f"{'out' if left == 0 or rng.random() < 0.25 else '_node'}{left}"
        text, values[name] = random_node(rng, values)
        statements.append(f"{name} = {text}")
    return "\n".join(statements), inputs, {n: x for n, x in values.items() if n.startswith("out")}


@each("seed", range(1000))
def test_random_graph(seed):
    rng = seeded("graph", seed)
    text, inputs, wanted = random_graph(rng)
    inputs = {name: scattered(rng, x) for name, x in inputs.items()}
    out = {name: scattered(rng, np.zeros_like(x)) for name, x in wanted.items()}
    out = {name: x for name, x in out.items() if x.dtype.isnative and rng.random() < 0.6}
    results = evaluate(text, **inputs, out=out, overflow="wrap", threads=pick(rng, [1, 2, 7]))
    for name, want in wanted.items():
        got = results[name] if len(wanted) > 1 else results
        assert not (wrong := difference(got, want)), f"{name}: {wrong}\n{text}"
