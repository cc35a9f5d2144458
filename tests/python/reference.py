"""What every operation computes under overflow="wrap", in NumPy and Python's integers.

Expressions that spell each operation as a call are Python too, so value_of() just evaluates them.
A TypeError or OverflowError means that graphrun must refuse the expression.
"""

import math
from dataclasses import dataclass
from functools import partial, reduce

import mpmath
import numpy as np

from support import (
    BFLOAT16,
    BOOL,
    COMPLEXES,
    DTYPES,
    FLOATS,
    HALVES,
    INTEGERS,
    complex_from,
    limits,
)


@dataclass
class Approximate:
    """A result that is not exactly rounded."""

    precise: np.ndarray  # in long double
    numpys: np.ndarray  # in the result's type
    condition: np.ndarray | float = 1.0  # by how much the function magnifies a rounding error


# ---- Types


def is_literal(x):
    return type(x) in (int, float, complex)


def stand_in(x):
    """bfloat16 promotes as float16 does."""
    return np.dtype("float16") if np.result_type(x) == BFLOAT16 else np.result_type(x)


def restore(dtype, operands):
    """Where NumPy has float16: the operands' one 16-bit float, or else float32."""
    halves = {np.result_type(x) for x in operands} & set(HALVES)
    if dtype != np.float16:
        return dtype
    return halves.pop() if len(halves) == 1 else np.dtype("float32")


def convert(x, dtype):
    return np.array(x, dtype) if is_literal(x) else np.asarray(x).astype(dtype)


def promoted(*operands):
    dtype = np.result_type(*(x if is_literal(x) else stand_in(x) for x in operands))
    return [convert(x, restore(dtype, operands)) for x in operands]


def resolve(ufunc, operands):
    """The operands in the types of NumPy's loop, and the type of its result."""
    types = [type(x) if is_literal(x) else stand_in(x) for x in operands]
    *loop, result = (restore(dtype, operands) for dtype in ufunc.resolve_dtypes((*types, None)))
    if result not in DTYPES:
        raise TypeError(f"no {ufunc.__name__} for {types}")
    return [convert(x, dtype) for x, dtype in zip(operands, loop, strict=True)], result


def widened(x):
    return x.astype(np.float32) if x.dtype in HALVES else x


def extended(x):
    return widened(x).astype(np.clongdouble if x.dtype in COMPLEXES else np.longdouble)


def on_integers(function, dtype, *operands):
    """Applies a function of Python's integers, and wraps its results."""
    exact = np.frompyfunc(function, len(operands), 1)(*(np.asarray(x, object) for x in operands))
    return np.asarray(exact % 2**64, np.uint64).astype(dtype)


@dataclass
class Cast:
    dtype: np.dtype

    def __call__(self, x):
        x = np.asarray(x)
        if x.dtype in COMPLEXES and self.dtype not in [BOOL, *COMPLEXES]:
            raise TypeError("the imaginary part would be lost")
        if x.dtype in FLOATS and self.dtype in INTEGERS:
            return on_integers(self.saturate, self.dtype, x.astype(float))
        return widened(x).astype(self.dtype)

    def saturate(self, value):
        low, high = limits(self.dtype)
        return 0 if math.isnan(value) else int(min(max(value, low), high))


# ---- Elementwise operations


def exact(ufunc, *operands):
    operands, dtype = resolve(ufunc, operands)
    return np.asarray(ufunc(*map(widened, operands))).astype(dtype)


def approximate(ufunc, *operands):
    operands, _ = resolve(ufunc, operands)
    return Approximate(ufunc(*map(extended, operands)), exact(ufunc, *operands))


def exact_unless_complex(ufunc, *operands):
    rule = approximate if any(map(np.iscomplexobj, operands)) else exact
    return rule(ufunc, *operands)


def comparison(ufunc, x, y):
    """Integers compare by value, whatever their types."""
    if all(type(side) is int or np.result_type(side) in INTEGERS for side in (x, y)):
        return np.asarray(ufunc(x, y))
    return exact(ufunc, x, y)


def multiply(x, y):
    (x, y), dtype = resolve(np.multiply, (x, y))
    if dtype not in COMPLEXES:
        return exact(np.multiply, x, y)
    return complex_from(x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real)


def square(x):
    (x,), _ = resolve(np.square, (x,))
    return multiply(x, x)


def integer_power(base, exponent):
    """Exact if it fits 64 bits. If not, it has the right sign and the right low 64 bits."""
    if abs(base) == 1:
        return base ** (exponent % 2)
    if exponent < 0:
        return 0
    if base == 0 or exponent <= 64:
        return base**exponent
    return (-1 if base < 0 and exponent % 2 else 1) * (pow(abs(base), exponent, 2**64) + 2**64)


def power(x, y):
    (x, y), dtype = resolve(np.power, (x, y))
    if dtype in INTEGERS:
        return on_integers(integer_power, dtype, x, y)
    result = approximate(np.power, x, y)
    if dtype in COMPLEXES:
        # exp(y * log(x)) turns the product's rounding error into an angle. Neither C nor NumPy
        # defines the result once no digit of that is left, nor for infinite and NaN operands.
        size = np.where(x == 0, 0, abs(extended(y) * np.log(extended(x))))
        defined = np.isfinite(y) & (size * np.finfo(dtype).eps < 1)
        result.condition = np.where(defined, 1 + size, np.inf)
    return result


def reciprocal(x):
    (x,), dtype = resolve(np.reciprocal, (x,))
    if dtype in INTEGERS:
        return on_integers(integer_power, dtype, x, -1)
    result = exact_unless_complex(np.reciprocal, x)
    if dtype in COMPLEXES:  # as from NumPy 2.6 on
        for values in vars(result).values():
            if np.iscomplexobj(values):
                values[x == 0] = complex(np.inf, np.nan)
    return result


def positive(x):
    """NumPy takes bools from 2.6 on."""
    return x if x.dtype == bool else exact(np.positive, x)


def round_(x, decimals=0):
    return exact(np.rint, x) if decimals == 0 and x.dtype not in INTEGERS else np.round(x, decimals)


def precise_erf(value):
    if not 0 < abs(value) < 10:
        return np.longdouble(math.erf(value))
    with mpmath.workprec(80):
        return np.longdouble(mpmath.nstr(mpmath.erf(value), 24))


def erf(x):
    (x,), dtype = resolve(np.cbrt, (x,))
    precise = np.vectorize(precise_erf, [np.longdouble])(x.astype(float))
    return Approximate(precise, precise.astype(float).astype(dtype))


def angle(z):
    return approximate(np.arctan2, np.imag(z), np.real(z))


def complex_(real, imag):
    parts, _ = resolve(np.hypot, (real, imag))
    return complex_from(*map(widened, parts))


def where(condition, x, y):
    return np.where(np.asarray(condition).astype(bool), *promoted(x, y))


def clip(x, min=None, max=None):
    x = x if min is None else exact(np.maximum, x, min)
    return x if max is None else exact(np.minimum, x, max)


def isin(x, values, invert=False):
    matches = (comparison(np.equal, x, value) for value in values)
    return reduce(np.logical_or, matches, np.zeros(x.shape, bool)) ^ invert


# ---- Bits


def bfe(source, pos, length, signed, width):
    """PTX's definition, a bit at a time."""
    pos, length, last = pos & 0xFF, length & 0xFF, width - 1
    fill = (source >> min(pos + length - 1, last)) & 1 if signed and length else 0
    inside = (i < length and pos + i <= last for i in range(width))
    return sum(((source >> (pos + i)) & 1 if bit else fill) << i for i, bit in enumerate(inside))


def bfi(base, value, pos, length, width):
    pos, length = pos & 0xFF, length & 0xFF
    for i in range(min(length, width - pos)):
        base = base & ~(1 << (pos + i)) | ((value >> i) & 1) << (pos + i)
    return base


def bit_field(function, x, *operands):
    if x.dtype not in INTEGERS or any(np.result_type(o).kind not in "biu" for o in operands):
        raise TypeError("bit fields are for integers")
    return on_integers(partial(function, width=8 * x.dtype.itemsize), x.dtype, x, *operands)


def bitcast(x, dtype):
    if x.itemsize != np.dtype(dtype).itemsize or {x.dtype, np.dtype(dtype)} & set(COMPLEXES):
        raise TypeError("the types must be real, and of one size")
    return x.view(dtype)


def packbits(x, axis=None, bitorder="big"):
    return np.packbits(x, axis, bitorder=bitorder)


def unpackbits(x, axis=None, bitorder="big"):
    return np.unpackbits(x, axis, bitorder=bitorder)


# ---- Reductions


def accumulated(function, x, axis=None, keepdims=False):
    """Floats accumulate in float64, and round once."""
    if x.dtype not in FLOATS + COMPLEXES:
        return np.asarray(function(x, axis=axis, keepdims=keepdims))
    wide = x.astype(complex if x.dtype in COMPLEXES else float)
    return np.asarray(function(wide, axis=axis, keepdims=keepdims)).astype(x.dtype)


def prod(x, axis=None, keepdims=False):
    """NumPy would multiply complex numbers with FMA, and start from 1, which spoils infinities."""
    if x.dtype in COMPLEXES and axis == 0 and not keepdims:
        return reduce(multiply, x.astype(complex)).astype(x.dtype)
    return accumulated(np.prod, x, axis, keepdims)


def mean(x, axis=None, keepdims=False):
    if x.dtype in COMPLEXES:
        return complex_from(mean(x.real, axis, keepdims), mean(x.imag, axis, keepdims))
    total = np.sum(x.astype(float), axis=axis, keepdims=keepdims)
    count = np.sum(np.ones(x.shape), axis=axis, keepdims=keepdims)
    return np.asarray(total / count).astype(x.dtype if x.dtype in FLOATS else float)


def truth(function, x, axis=None, keepdims=False):
    return np.asarray(function(x.astype(bool), axis=axis, keepdims=keepdims))


# ---- The table


def from_ufuncs(rule, names):
    return {name: partial(rule, getattr(np, name)) for name in names.split()}


REFERENCES = {
    **from_ufuncs(
        exact,
        """add subtract floor_divide remainder fmod maximum minimum fmax fmin copysign
        logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert
        left_shift right_shift bitwise_count conj negative floor ceil trunc rint
        isnan isinf isfinite""",
    ),
    **from_ufuncs(exact_unless_complex, "divide abs sign sqrt"),
    **from_ufuncs(comparison, "equal not_equal less less_equal greater greater_equal"),
    **from_ufuncs(
        approximate,
        """hypot arctan2 exp exp2 expm1 log log2 log10 log1p cbrt sin cos tan arcsin arccos arctan
        sinh cosh tanh arcsinh arccosh arctanh""",
    ),
    **{
        f.__name__.rstrip("_"): f
        for f in (multiply, square, power, positive, reciprocal, round_, erf)
    },
    **{f.__name__.rstrip("_"): f for f in (angle, complex_, where, clip, isin, bitcast)},
    **{f.__name__: f for f in (np.real, np.imag, np.reshape, np.transpose, np.broadcast_to)},
    **{f.__name__: f for f in (np.repeat, np.take, np.arange, np.extract, packbits, unpackbits)},
    **{dtype.name: Cast(dtype) for dtype in DTYPES},
    "astype": lambda x, dtype: Cast(np.dtype(dtype))(x),
    "is_valid": lambda x: np.ones(x.shape, bool),
    "get_bits": lambda x, pos, len, signed=False: bit_field(bfe, x, pos, len, signed),
    "set_bits": lambda x, value, pos, len: bit_field(bfi, x, value, pos, len),
    "concatenate": lambda arrays, axis=0: np.concatenate(promoted(*arrays), axis),
    "stack": lambda arrays, axis=0: np.stack(promoted(*arrays), axis),
    **{name: partial(accumulated, getattr(np, name)) for name in ("sum", "min", "max")},
    **{f.__name__: f for f in (prod, mean)},
    **{name: partial(truth, getattr(np, name)) for name in ("any", "all")},
}


def value_of(expression, operands):
    constants = {"nan": math.nan, "inf": math.inf, "pi": math.pi}
    with np.errstate(all="ignore"):
        return eval(expression, REFERENCES | constants, operands)
