"""Holds graphrun's results against the references."""

import re

import ml_dtypes
import numpy as np
import pytest

from reference import Approximate, extended, value_of, widened
from support import COMPLEXES, FLOATS, evaluate, evaluate_all, fails, part_of

MOST_ULPS = 4

# Either of +0 and -0 may be the greater, and the sign of a reduced zero depends on the order.
ANY_ZERO = re.compile(r"(f?max|f?min|maximum|minimum|clip|sum|prod|mean)\(")


def same_elements(got, want, any_zero=False):
    """Bit for bit, but for the payloads and signs of NaNs."""
    if want.dtype in COMPLEXES:
        real = same_elements(got.real, want.real, any_zero)
        return real & same_elements(got.imag, want.imag, any_zero)
    if want.dtype not in FLOATS:
        return got.view(f"u{got.itemsize}") == want.view(f"u{want.itemsize}")
    got, want = widened(got), widened(want)
    same_sign = any_zero | (np.signbit(got) == np.signbit(want))
    return (got == want) & same_sign | np.isnan(got) & np.isnan(want)


def close_parts(got, want, allowed, info):
    """Infinity counts as the number after the largest, unless the true result is infinite."""
    beyond = np.ldexp(np.longdouble(1), info.maxexp)
    distance = abs(np.clip(got, -beyond, beyond) - np.clip(want, -beyond, beyond))
    return np.where(np.isfinite(want), distance <= allowed, got == want) | (
        np.isnan(got) & np.isnan(want)
    )


def close_elements(got, want):
    """Within the bound of the true result, measured on its magnitude, or NumPy's very value."""
    info, wide, precise = ml_dtypes.finfo(part_of(got.dtype)), extended(got), want.precise
    magnitude = np.hypot(*(np.where(np.isfinite(p), p, 0) for p in (precise.real, precise.imag)))
    exponent = np.frexp(np.clip(magnitude, float(info.tiny), float(info.max)))[1] - 1
    allowed = MOST_ULPS * want.condition * np.ldexp(np.longdouble(1), exponent - info.nmant)
    close = close_parts(wide.real, precise.real, allowed, info)
    if got.dtype in COMPLEXES:
        close &= close_parts(wide.imag, precise.imag, allowed, info)
    else:
        close &= (precise != 0) | (np.signbit(wide) == np.signbit(precise))
    close |= np.isinf(want.condition)
    return close | same_elements(got, want.numpys, any_zero=got.dtype in COMPLEXES)


def difference(got, want, any_zero=False, operands=None):
    """Says how a result is wrong, or gives None."""
    model = np.asarray(want.numpys if isinstance(want, Approximate) else want)
    if (got.dtype, got.shape) != (model.dtype, model.shape):
        return f"{got.dtype}{list(got.shape)}, not {model.dtype}{list(model.shape)}"
    with np.errstate(all="ignore"):
        if isinstance(want, Approximate):
            right = close_elements(got, want)
        else:
            right = same_elements(got, model, any_zero)
    if right.all():
        return None
    at = tuple(map(int, np.argwhere(~right)[0]))
    given = {n: str(x[at]) for n, x in (operands or {}).items() if np.shape(x) == got.shape != ()}
    return f"{np.sum(~right)} wrong, first at {at}: {got[at]!s}, not {model[at]!s}, from {given}"


def assert_same(got, want, dtype=None):
    assert not (wrong := difference(got, np.asarray(want, dtype))), wrong


def check(expressions, operands, layout=np.asarray, **options):
    """Runs the expressions that the reference accepts as one graph; the others must be refused."""
    wanted, wrong = {}, []
    given = {name: layout(x) for name, x in operands.items()} | options | {"overflow": "wrap"}
    for expression in expressions:
        try:
            wanted[expression] = value_of(expression, operands)
        except (TypeError, OverflowError):
            with fails("graph"):
                evaluate(expression, **given)
                pytest.fail(f"{expression} was not refused")
    assert wanted, "the reference accepts nothing"
    results = evaluate_all(wanted, **given)
    for (expression, want), got in zip(wanted.items(), results, strict=True):
        used = {name: operands[name] for name in re.findall(r"\w+", expression) if name in operands}
        if how := difference(got, want, bool(ANY_ZERO.match(expression)), used):
            wrong.append(f"{expression}: {how}")
    assert not wrong, "\n".join(wrong)
    return dict(zip(wanted, results, strict=True))
