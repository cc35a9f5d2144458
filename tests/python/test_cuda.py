"""CUDA without a GPU: kernels run on the doubles, and a real NVRTC compiles them."""

import re
import subprocess
import sys
from os import environ

import pytest

from command_line import COMMAND, ROOT
from cuda_kernels import complaints_about, hasty_options, kernels_in
from cuda_support import DRIVER_DOUBLE, REAL_NVRTC, TOOLKIT, library_path
from support import each

pytestmark = pytest.mark.skipif(
    not DRIVER_DOUBLE.exists(), reason="the doubles of CUDA are built with the C tests"
)
needs_toolkit = pytest.mark.skipif(not REAL_NVRTC, reason=f"no NVRTC in {TOOLKIT}/lib64")

# What fits in a minute. `pytest --cuda-double` runs everything.
SUBSET = """
    test_cuda_buffers.py
    test_device_layouts.py::test_a_layout
    test_device_layouts.py::test_a_fault_in_either_body_is_found
    test_ops.py::test_values[int16]
    test_ops.py::test_values[float32]
    test_ops.py::test_values[float64]
    test_reductions.py::test_reductions_among_other_work
    test_ops.py::test_every_16_bit_float
    test_ops.py::test_each_op_rounds_as_if_it_ran_alone[complex128]
    test_ops.py::test_each_op_rounds_as_if_it_ran_alone[float16]
    test_ops.py::test_each_op_rounds_as_if_it_ran_alone[bfloat16]
    test_ops.py::test_no_shortcut_changes_a_value[uint64]
    test_ops.py::test_no_shortcut_changes_a_value[float16]
    test_tables.py::test_a_palette_is_read_afresh_and_its_length_is_checked
    test_bits.py::test_fields_placed_by_tensors[uint8]
    test_bits.py::test_fields_placed_by_tensors[int64]
    test_bits.py::test_fields_placed_by_literals[int32]
    test_overflow.py::test_arithmetic_wraps_or_saturates[saturate-int64]
    test_known_bugs.py::test_cupy_3652_big_endian[65]
""".split()


def succeed(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def run_pytest(*arguments, **variables):
    variables = environ | {"GRAPHRUN_COMMAND": str(COMMAND)} | variables
    command = [sys.executable, "-m", "pytest", "--quiet", *arguments]
    succeed(*command, cwd=ROOT / "tests/python", env=variables)


@pytest.fixture(scope="module")
def subset_sources(tmp_path_factory):
    """Runs the subset on the doubles, and gives the text of all its kernels."""
    sources = tmp_path_factory.mktemp("cuda") / "sources"
    run_pytest("--cuda-double", *SUBSET, NVRTC_DOUBLE_SOURCES=str(sources))
    return sources.read_text()


def test_the_subset_is_right_and_has_every_primitive_and_kind_of_stage(subset_sources):
    formulas = (ROOT / "ops/formulas.def").read_text()
    primitives = set(re.findall(r"^(?:FORMULA|ROUTINE)\((\w+)", formulas, re.MULTILINE))
    primitives.remove("ROUND_FLOAT16")  # devices have a better way than its formula
    assert primitives - set(re.findall(r"= ([A-Z_0-9]+)_\w+\(v", subset_sources)) == set()
    marks = {
        "rounding": r"= float_from_half\(half_from_float",
        "fault": r"fault \|=",
        "fold": r"total\d+\[\(u \* 1 \+ j\) % 1\] =",
        "several lanes of a fold": r"total\d+\[j \+ 1\]",
        "batch of folds": r"chunks = QUICK \? [2-9]",
        "ballot": r"vote\(keep",
        "tile": r"thread % \d+ \* \d+ \+ \(0 \+ u",
        "exchange": r"await_group\(\);",
        "skew": r"int skew",
        "band": r"thread / 256 \+ \(0 \+ u",
        "extract": r"COUNT_BEFORE\(keep",
        "gather": r"\+ v\d+ \* W",
        "wide access": r"AT\(Bytes16",
    }
    assert [kind for kind, mark in marks.items() if not re.search(mark, subset_sources)] == []


@needs_toolkit
def test_nvrtc_compiles_every_kernel_of_the_differential_suite(tmp_path):
    suite = "@../cuda/differential-suite"
    # Those tests repeat others in new processes.
    run_pytest(f"--cuda-kernels={tmp_path}/all.cu", "-k", "not instruction_sets", suite)
    start, kernels = kernels_in((tmp_path / "all.cu").read_text())
    assert len(kernels) > 4000
    assert complaints_about(start, kernels, [80, 90], hasty_options()) == []


@needs_toolkit
def test_nvrtc_optimises_the_kernels_of_the_subset(subset_sources):
    assert complaints_about(*kernels_in(subset_sources), [90]) == []


@needs_toolkit
def test_one_broken_kernel_among_many_is_noticed(subset_sources):
    start, kernels = kernels_in(subset_sources)
    broken = kernels[1].replace("Bool fault = 0;", 'Bool fault = 0; asm("no_such_instruction;");')
    (complaint,) = complaints_about(start, [kernels[0], broken, kernels[2]], [80])
    assert "no_such_instruction" in complaint


def compiled(folder, architecture, dtype, expression):
    """What the library has the real NVRTC make of a graph, for a device that the double reports."""
    inputs = "".join(f'<input name="{name}" dtype="{dtype}" shape="65536"/>' for name in "abc")
    output = f'<output name="out" expr="{expression}"/>'
    (folder / "graph.xml").write_text(f"<graph>{inputs}{output}</graph>")
    variables = {
        "LD_LIBRARY_PATH": library_path(DRIVER_DOUBLE, REAL_NVRTC),
        "GRAPHRUN_CACHE_DIR": "cache",
        "CUDA_DOUBLE_DEVICES": str(architecture),
    }
    succeed(COMMAND, "plan", "graph.xml", "--backend", "cuda", cwd=folder, env=environ | variables)
    return b"".join(kernel.read_bytes() for kernel in (folder / "cache").iterdir())


def ptx_of(folder, dtype, expression):
    """A device that is newer than the compiler gets PTX."""
    return compiled(folder, 990, dtype, expression).decode(errors="replace")


@needs_toolkit
@each("architecture", [80, 90])
def test_a_device_gets_a_cubin_of_its_own(tmp_path, architecture):
    cubin = compiled(tmp_path, architecture, "float32", "a + b")
    assert cubin.startswith(b"\x7fELF") and f"sm_{architecture}".encode() in cubin


@needs_toolkit
@each("bits", [32, 64])
def test_each_op_rounds_exactly_and_alone(tmp_path, bits):
    ptx = ptx_of(tmp_path, f"float{bits}", "sqrt(a * b + c) / a")
    assert all(f"{op}.rn.f{bits}" in ptx for op in ["mul", "add", "div", "sqrt"])
    assert not re.search(r"fma\.|\.ftz|\.approx", ptx)


INSTRUCTIONS = [
    ("uint8", "a | b", r"ld\.global\S*\.v4\.[bu]32 st\.global\S*\.v4\.[bu]32"),
    ("float32", "a + b", r"ld\.global\S*\.v4\.[bfu]32 st\.global\S*\.v4\.[bfu]32"),
    ("complex64", "a * conj(b)", r"ld\.global\S*\.v4\.[bfu]32 st\.global\S*\.v4\.[bfu]32"),
    ("float32", "mean(a)", r"shfl\.sync"),
    ("uint16", "get_bits(a, 3, 5)", r"bfe\.u32"),
    ("int64", "get_bits(a, b, c)", r"bfe\.u64"),
    ("int32", "get_bits(a, 3, 5, signed=True)", r"bfe\.s32"),
    ("uint32", "set_bits(a, b, 3, 5)", r"bfi\.b32"),
    ("uint64", "set_bits(a, a ^ c, b, c)", r"bfi\.b64"),
    ("float32", "packbits(a > b)", r"vote\.sync\.ballot %laneid brev\.b32"),
    ("float64", "packbits(a > 0, bitorder='little')", r"vote\.sync\.ballot"),
    ("uint8", "packbits(a)", r"ld\.global\S*\.v4\.[bu]32"),
    ("float32", "extract(a > 0, b)", r"vote\.sync\.ballot %laneid %lanemask_lt"),
]


@needs_toolkit
@pytest.mark.parametrize(("dtype", "expression", "patterns"), INSTRUCTIONS)
def test_kernels_use_the_instructions_meant_and_stay_in_registers(
    tmp_path, dtype, expression, patterns
):
    ptx = ptx_of(tmp_path, dtype, expression)
    assert [pattern for pattern in patterns.split() if not re.search(pattern, ptx)] == []
    assert ".local" not in ptx
    # A kernel that starts early waits first, and has no load that may be moved above the wait.
    assert (
        re.search(r"griddepcontrol\.wait|(ld|st|atom|red)\.global", ptx)[0] == "griddepcontrol.wait"
    )
    assert ".global.nc" not in ptx


@pytest.mark.skipif(not (TOOLKIT / "include/nvrtc.h").exists(), reason="no CUDA headers")
def test_the_declarations_agree_with_the_real_headers():
    table = (ROOT / "backends/cuda/libraries.c").read_text()
    pairs = re.findall(r'\{"(\w+)", &([\w.]+)\}', table)
    assert len(pairs) > 30
    checks = "".join(f"static_assert(alike<decltype(&{a}), decltype({b})>);\n" for a, b in pairs)
    command = ["c++", "-std=c++23", "-fsyntax-only", f"-I{ROOT}", f"-I{TOOLKIT}/include", "-xc++"]
    succeed(*command, "-", input='#include "tests/cuda/declarations.hpp"\n' + checks)
