"""Writing HDF5 files, against h5py."""

import os
import re
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest

from command_line import COMMAND, command
from compare import assert_same
from hdf5_support import (
    STACK,
    X,
    h5py,
    in_scratch_folder,  # noqa: F401
    load,
    read,
    save,
    write,
)
from support import DTYPES, each, evaluate, fails, random_values, seeded


@each("compress", [None, "deflate"])
def test_every_type_is_written(compress):
    arrays = {d.name: random_values(seeded(d), d, (3, 211, 130)) for d in DTYPES}
    arrays |= {"scalar": np.array(2.5), "empty": np.zeros((2, 0), "i2")}
    for name, array in arrays.items():
        write(f"a.h5:/all/{name}", array, compress=compress, threads=3)
    for name, array in arrays.items():
        assert_same(read(f"a.h5:/all/{name}"), array)
        found = load("a.h5", f"all/{name}")
        assert_same(found, array.astype(found.dtype if name == "bfloat16" else array.dtype))


@each("memory", [None, 1 << 20])
def test_compression(memory):
    x = np.tile(STACK, (1, 9, 3))
    for name, codec in {"fast": "deflate", "small": "GZIP:9", "plain": "none"}.items():
        write(f"a.h5:{name}", x, "transpose(x)", compress=codec, memory=memory, threads=3)
        assert_same(load("a.h5", name), x.T)
    with h5py.File("a.h5") as file:
        assert [file[name].compression_opts for name in ("fast", "small", "plain")] == [1, 9, None]
        assert file["fast"].id.get_storage_size() < x.nbytes / 2
    for codec in ("zstd", "deflate:10", "deflate:"):
        with fails("usage", f"no codec '{codec}'"):
            write("b.h5", X, compress=codec)


@each("compress", [None, "deflate"])
@each("count", [0, 5, 250_001])
def test_an_output_of_variable_length(compress, count):
    x = np.arange(300_000)
    write("a.h5", x, f"extract(x < {count}, x)", compress=compress)
    assert_same(load("a.h5", "y"), x[:count])


def test_other_members_are_kept():
    save("a.h5", "scan/x", STACK, compression="gzip")
    save("a.h5", "scan/old")
    with h5py.File("a.h5", "a") as file:
        file["scan"].attrs["sample"], file["alias"] = "tooth", h5py.SoftLink("/scan/old")
    os.symlink("a.h5", "link.h5")
    os.chmod("a.h5", 0o640)
    outputs = {"a": "a.h5:/scan/x", "b": "link.h5:/new/deep/b", "c": "a.h5"}
    evaluate("a = x + 1\nb = x * 2\nc = max(x)", x=Path("a.h5:/scan/x"), out=outputs)
    for name, want in {"scan/x": STACK + 1, "new/deep/b": STACK * 2, "alias": X}.items():
        assert_same(load("a.h5", name), want)
    with h5py.File("a.h5") as file:
        assert (file["scan"].attrs["sample"], file["c"][()]) == ("tooth", STACK.max())
    assert os.stat("a.h5").st_mode & 0o777 == 0o640
    assert os.path.islink("link.h5")


@pytest.mark.parametrize(
    "options",
    [
        {"userblock_size": 1024},
        {"libver": ("v110", "v110"), "track_order": True},
        {"fs_strategy": "page", "fs_persist": True},
    ],
)
@each("compress", [None, "deflate"])
def test_writing_into_every_kind_of_file(options, compress):
    with h5py.File("a.h5", "w", **options) as file:
        file["x"], file["y"] = X, STACK
    large = np.tile(STACK, (9, 1, 1))
    write("a.h5", large, compress=compress)
    assert_same(load("a.h5", "x"), X)
    assert_same(load("a.h5", "y"), large)


def test_replacing_a_dataset_reuses_its_room():
    for _ in range(4):
        write("a.h5", STACK)
    assert os.path.getsize("a.h5") < 1.1 * STACK.nbytes


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("scan", "z", "is a group"),
        ("/", "z", "is a group"),
        ("scan/x/y", "z", "'scan/x' is not a group"),
        ("z", "z/y", "'z' is not a group"),
        ("z/y", "z", "another output"),
        ("scan/x", "alias/x", "another output"),
    ],
)
def test_a_name_that_would_lose_data_is_refused(first, second, cause):
    save("a.h5", "scan/x")
    with h5py.File("a.h5", "a") as file:
        file["alias"] = h5py.SoftLink("/scan")
    before = Path("a.h5").read_bytes()
    with fails("file", cause):
        evaluate("a = x\nb = -x", x=X, out={"a": f"a.h5:{first}", "b": f"a.h5:{second}"})
    assert Path("a.h5").read_bytes() == before


@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [
        ("int8", "-128"),
        ("uint64", "18446744073709551615"),
        ("float16", "-0.1"),
        ("float32", "-3.4028235e38"),
        ("float64", "nan"),
        ("complex64", "nan"),
    ],
)
def test_nodata_is_kept_and_read_back(dtype, nodata):
    write("a.h5", X, f"where(x % 2 == 0, {dtype}(x), nodata)", nodata={"y": nodata})
    with h5py.File("a.h5") as file:
        assert_same(np.asarray(file["y"].attrs["_FillValue"]), file["y"][0, 1])
    assert_same(read("a.h5", "is_valid(x)"), X % 2 == 0)


def test_false_stays_valid():
    write("a.h5", X, "where(x > 1, x > 5, nodata)")
    assert_same(read("a.h5", "not x"), X <= 5)


@each("compress", ["none", "deflate"])
def test_a_failed_run_leaves_the_file_as_it_was(compress):
    save("a.h5", data=STACK)
    before = Path("a.h5").read_bytes()
    run = ["-i", "x=a.h5:x", "-o", "y=a.h5:x", "--compress", compress]
    assert "overflow" in command("-e", "y = x * 100", *run, status=1)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 1000,) * 2)

    larger = ["-e", "y = sin(float64(x))", *run]
    assert "File too large" in command(*larger, status=1, preexec_fn=limit_file_size)
    assert (os.listdir(), Path("a.h5").read_bytes()) == (["a.h5"], before)


def test_a_killed_run_leaves_the_file_as_it_was():
    save("a.h5")
    before = Path("a.h5").read_bytes()
    endless = ["-e", "y = sin(arange(10_000_000_000))", "-o", "y=a.h5:x", "--compress", "deflate"]
    with subprocess.Popen([COMMAND, *endless]) as run:
        written = 0
        while written < 1 << 20 and run.poll() is None:
            written = int(re.search(r"wchar: (\d+)", Path(f"/proc/{run.pid}/io").read_text())[1])
        run.kill()
    assert (run.returncode, os.listdir(), Path("a.h5").read_bytes()) == (-9, ["a.h5"], before)
