"""The workloads of gpu.py, and their spelling in each peer."""

import operator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Workload:
    """The statements are both graphrun's and Python's. A name with an underscore is no output.

    The inputs are parted by semicolons. Each has names, a dtype, and a shape in terms of `n`.
    """

    name: str
    inputs: str
    statements: str
    lead: float = 1  # the target, over the fastest peer
    bound_by_memory: bool = True

    @property
    def outputs(self) -> list[str]:
        names = [statement.split("=")[0].strip() for statement in self.statements.split(";")]
        return [name for name in names if not name.startswith("_")]

    def types(self, n: int) -> dict[str, tuple[str, Any]]:
        groups = [group.split(maxsplit=2) for group in self.inputs.split(";")]
        return {
            name: (dtype, eval(f"({shape},)", {"n": n}))
            for names, dtype, shape in groups
            for name in names.split(",")
        }


# These are also timed on small data.
CORE = [
    Workload("add", "a,b float32 n*n", "c = a + b"),
    Workload("or", "a,b uint8 4*n*n", "c = a | b"),
    Workload(
        "momentum",
        "w,g,m,v float32 n*n",
        "m2 = 0.9 * m + 0.1 * g; v2 = 0.99 * v + 0.01 * g * g; w2 = w - m2 / (sqrt(v2) + 1e-6)",
    ),
    Workload(
        "vegetation",
        "red,nir,qa int16 n*n",
        "_r = float32(red) * 1e-4; _n = float32(nir) * 1e-4;"
        "index = where(((qa >> 3) & 3) == 0, (_n - _r) / (_n + _r), -1.0)",
    ),
    Workload("conjugate", "a,b complex64 n*n", "c = a * conj(b)", lead=2),
    Workload(
        "polar", "a,b complex64 n*n", "_c = a * conj(b); phase = angle(_c); size = abs(_c)", lead=2
    ),
    Workload(
        "arc",
        "a,b,c,d float64 n*n",
        "_s = sin((a - c) / 2); _t = sin((b - d) / 2);"
        "arc = 2 * arcsin(sqrt(_s * _s + cos(a) * cos(c) * _t * _t))",
        bound_by_memory=False,
    ),
    Workload("checked", "a,b,c int32 n*n", "d = a * b + c"),
    Workload("sum", "x float32 n*n", "s = sum(x)"),
]

WORKLOADS = [
    *CORE,
    Workload("neighbours", "x complex64 n*n+1", "d = angle(x[1:] * conj(x[:-1]))", lead=2),
    Workload("broadcast", "x float32 n,n; w float32 n; b float32 n,1", "y = x * w + b"),
    Workload("odd_rows", "x float32 n-1,n+1; w float32 n+1", "y = x * w"),
    Workload("frames", "x uint16 64,n//4,n//4; d,g float32 n//4,n//4", "y = (float32(x) - d) * g"),
    Workload("rgb", "x uint8 n,n,3; m,s float32 3", "y = (float32(x) - m) * s"),
    Workload(
        "grey",
        "x uint8 2*n,n,3",
        "y = uint8(0.25 * float32(x[..., 0]) + 0.5 * float32(x[..., 1]) + float32(x[..., 2]) / 8)",
    ),
    Workload("planes", "x uint8 n,n,3; p float32 3,n,n", "y = p + transpose(x, (2, 0, 1))"),
    Workload("transpose", "a,b float32 n,n", "c = a + transpose(b, (1, 0))"),
    Workload("transpose_bytes", "a,b uint8 2*n,2*n", "c = a | transpose(b, (1, 0))"),
    Workload("transpose_odd", "a,b float16 n+1,n+1", "c = a + transpose(b, (1, 0))"),
    Workload(
        "stencil", "x float32 n,n", "y = x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2]"
    ),
    Workload("float16", "a,b float16 2*n*n", "c = a * 0.25 + b * 0.75"),
    Workload("bfloat16", "a,b bfloat16 2*n*n", "c = a * 0.25 + b * 0.75"),
    Workload("sigmoid", "x float16 2*n*n", "y = x / (1 + exp(-x))"),
    Workload("checked_bytes", "a,b uint8 4*n*n", "c = a + b"),
    Workload("bit_fields", "x int32 n*n", "y = set_bits(x, get_bits(x, 3, 5), 12, 5)"),
    Workload("look_up", "i int32 n*n; t float32 128", "y = take(t, i)"),
    Workload("sum_rows", "x float32 n,n", "s = sum(x, axis=1)"),
    Workload("sum_columns", "x float32 n,n", "s = sum(x, axis=0)"),
    Workload("sum_short", "x float32 n*n//32,32", "s = sum(x, axis=1)"),
    Workload("mean_rgb", "x float32 n*n//2,3", "s = mean(x, axis=0)"),
    Workload("dot_float16", "a,b float16 2*n*n", "s = sum(float32(a) * float32(b))"),
    Workload("max", "x float32 n*n", "s = max(x)"),
    Workload("max_frames", "x uint8 64,n//4,n//4", "s = max(x, axis=0)"),
    Workload("count", "x uint8 4*n*n", "s = sum(x > 50)"),
    Workload("extract", "x float32 n*n", "y = extract(x > 0.5, x)"),
    Workload("packbits", "x float32 n*n", "y = packbits(x > 0.5)"),
    Workload("packbits_bytes", "x uint8 4*n*n", "y = packbits(x > 50)"),
]

SHARED_NAMES = "abs angle arcsin conj cos exp mean sin sqrt sum where".split()


def get_bits(x: Any, pos: int, length: int) -> Any:
    return (x >> pos) & (2**length - 1)


def set_bits(x: Any, value: Any, pos: int, length: int) -> Any:
    return x & ~((2**length - 1) << pos) | (value & (2**length - 1)) << pos


def torch_names(torch: Any) -> dict[str, Any]:
    def packbits(x: Any) -> Any:
        shifts = torch.arange(7, -1, -1, dtype=torch.uint8, device=x.device)
        return (x.reshape(-1, 8).byte() << shifts).sum(1, dtype=torch.uint8)

    return {
        "float32": lambda x: x.float(),
        "uint8": lambda x: x.byte(),
        "max": lambda x, axis=(): torch.amax(x, axis),
        "transpose": torch.permute,
        "take": operator.getitem,
        "extract": lambda mask, x: x[mask],
        "packbits": packbits,
    }


def array_api_names(module: Any) -> dict[str, Any]:
    names = {name: getattr(module, name) for name in "max transpose take extract packbits".split()}
    return names | {"float32": lambda x: x.astype("float32"), "uint8": lambda x: x.astype("uint8")}


def function_of(workload: Workload, module: Any) -> Any:
    """The workload as a function of torch, jax.numpy or cupy, which returns a tuple."""
    names = {name: getattr(module, name) for name in SHARED_NAMES}
    names |= (torch_names if module.__name__ == "torch" else array_api_names)(module)
    names |= {"get_bits": get_bits, "set_bits": set_bits}
    head = f"def function({', '.join(workload.types(1))}):"
    exec(f"{head} {workload.statements}; return {', '.join(workload.outputs)},", names)
    return names["function"]
