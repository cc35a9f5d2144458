"""The interpreter's loops for whole expressions, against NumPy doing one op at a time."""

import re

import numpy as np

import graphrun
from command_line import ROOT
from compare import assert_same
from support import each, fails, random_values, seeded
from test_random_graphs import pick

TYPES = "int8 uint8 int16 uint16 int32 uint32 int64 uint64 float32 float64".split()
NAMES = {
    "AT_LEAST": "maximum",
    "AT_MOST": "minimum",
    "AND": "bitwise_and",
    "OR": "bitwise_or",
    "XOR": "bitwise_xor",
    "SHIFT_LEFT_BY": "left_shift",
    "SHIFT_RIGHT_BY": "right_shift",
}
SPELLINGS = [
    (r"OP\((\w+), ", lambda found: NAMES.get(found[1], found[1].lower()) + "("),
    (r"V\((\d)\)", r"v\1"),
    (r"K\((\d)\)", lambda found: str(2 * int(found[1]) % 7 + 1)),
    (r"FLAG\((\d)\)", r"flag\1"),
    (r"WIDENED\((\d)\)", r"float32(v\1)"),
]


def idioms(dtype):
    """Those of idioms.def that are plain arithmetic on this type, as both libraries spell them."""
    text = (ROOT / "ops/loops/idioms.def").read_text()
    for idiom in re.findall(r"^IDIOM\(\w+, +(OP.*)\)$", text, re.MULTILINE):
        if "WIDENED" in idiom:
            idiom = idiom.replace("V(", "WIDENED(")
        for pattern, spelling in SPELLINGS:
            idiom = re.sub(pattern, spelling, idiom)
        if "float" not in dtype or not re.search("bitwise|shift", idiom):
            yield idiom


def check(expressions, arrays):
    """Each expression may use the results before it."""
    statements = [f"out{i} = {expression}" for i, expression in enumerate(expressions)]
    text, want = "\n".join(statements), vars(np) | arrays
    with np.errstate(all="ignore"):
        exec(text, want)
    used = {name: x for name, x in arrays.items() if name in text}
    got = graphrun.evaluate(text, **used, overflow="wrap", compile="off", backend="cpu")
    for name, x in (got if isinstance(got, dict) else {"out0": got}).items():
        assert_same(x, want[name])


def operands(rng, dtype):
    arrays = {f"v{i}": random_values(rng, np.dtype(dtype), 777) for i in range(1, 6)}
    return arrays | {f"flag{i}": rng.random(777) < 0.5 for i in range(2)}


@each("dtype", TYPES)
def test_each_idiom(dtype):
    arrays = operands(seeded("idioms", dtype), dtype)
    choices = ["where(flag0, v1, where(flag1, v2, v3))", "where(less(v3, v4), v1, v2)"]
    expressions = [*idioms(dtype), *choices]
    assert len(expressions) > 30
    for expression in expressions:
        check([expression], arrays)


def random_tree(rng, names, operators, depth):
    if depth == 0:
        return pick(rng, names)
    x, y = (random_tree(rng, names, operators, rng.integers(depth)) for _ in "xy")
    operator = pick(rng, operators)
    return f"({x} {operator} {3 if operator in '<<>>' or rng.random() < 0.2 else y})"


@each("seed", range(20))
def test_idioms_that_share_their_operands(seed):
    rng, dtype = seeded("shared", seed), TYPES[seed % len(TYPES)]
    operators = "+ - * /".split() if "float" in dtype else "+ - * & | ^ << >>".split()
    for _ in range(30):
        names, expressions = ["v1", "v2", "v3"], []
        for i in range(6):
            names.append(random_tree(rng, names, operators, 2))
            expressions.append(random_tree(rng, names, operators, 3))
            names.append(f"out{i}")
        check(expressions, operands(rng, dtype))


@each("dtype", ["int8", "uint16", "int32", "uint64"])
@each("culprit", "abcd")
def test_each_of_several_checks_can_fail(dtype, culprit):
    arrays = {name: np.ones(999, dtype) for name in "abcd"}
    text = "(a + a) ^ (b * 5) ^ (c + a) ^ (a - d)"
    assert (graphrun.evaluate(text, **arrays, compile="off") == 5).all()
    limits = np.iinfo(dtype)
    arrays[culprit][500] = limits.min if culprit == "d" and limits.min else limits.max
    with fails("fault", "500"):
        graphrun.evaluate(text, **arrays, compile="off")
