"""Compares an engine's results with NumPy's."""

from collections.abc import Sequence

import numpy as np

from rows import Array, Row

# Relative and absolute. They allow for fused multiply-adds and for other maths libraries.
TOLERANCES = {
    "bfloat16": (1e-2, 1e-6),
    "float32": (1e-5, 1e-5),
    "complex64": (1e-5, 1e-5),
    "float64": (1e-12, 1e-12),
}
ROUNDED = (1e-5, 1.0)
CHUNK = 1 << 15  # elements, so that the comparison's temporaries stay in cache


def is_close(got: Array, want: Array, tolerance: tuple[float, float] | None) -> bool:
    if got.tobytes() == want.tobytes():
        return True
    if got.dtype.name == "bfloat16":
        got, want = got.astype(np.float32), want.astype(np.float32)
    return tolerance is not None and np.allclose(got, want, *tolerance, equal_nan=True)


def agrees(row: Row, got: Array, want: Array) -> bool:
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return False
    tolerance = TOLERANCES.get(want.dtype.name, ROUNDED if row.rounds_floats else None)
    got, want = got.reshape(-1), want.reshape(-1)
    chunks = (slice(start, start + CHUNK) for start in range(0, want.size, CHUNK))
    return all(is_close(got[chunk], want[chunk], tolerance) for chunk in chunks)


def all_agree(row: Row, results: Sequence[Array], answers: Sequence[Array]) -> bool:
    return all(agrees(row, got, want) for got, want in zip(results, answers, strict=True))
