"""HDF5 datasets whose data is in other files: virtual ones, links and external storage."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from compare import assert_same
from hdf5_support import (
    STACK,
    X,
    h5py,
    in_scratch_folder,  # noqa: F401
    read,
    save,
    write,
)
from support import fails


def save_virtual(parts, **options):
    """Maps each index of the stack to a file of its own."""
    os.mkdir("scan")
    layout = h5py.VirtualLayout(STACK.shape, STACK.dtype)
    for number, index in enumerate(parts):
        save(f"scan/{number}%.h5", data=STACK[index], **options)
        layout[index] = h5py.VirtualSource(f"{number}%%.h5", "x", STACK[index].shape)
    with h5py.File("scan/all.h5", "w") as file:
        file.create_virtual_dataset("x", layout, fillvalue=5)


@pytest.mark.parametrize(
    ("parts", "options"),
    [
        ([np.s_[:4], np.s_[6:]], {"chunks": (2, 32, 32), "compression": "gzip"}),
        ([np.s_[:5], np.s_[5:]], {"chunks": (2, 32, 32), "compression": "gzip"}),
        ([3, 1, 10], {"chunks": (35, 90), "compression": "gzip"}),
        ([np.s_[::2], np.s_[1::2]], {"compression": "gzip"}),
        ([np.s_[:, :30], np.s_[:, 40:]], {"dtype": ">f4"}),
    ],
)
def test_virtual_datasets(parts, options):
    save_virtual(parts, **options)
    want = np.full_like(STACK, 5)
    for index in parts:
        want[index] = STACK[index]
    assert_same(read("scan/all.h5"), want)
    assert_same(read("scan/all.h5", "x[1::3, 9:]"), want[1::3, 9:])


def test_a_missing_or_short_source_is_an_error():
    save_virtual([np.s_[:4], np.s_[4:]])
    os.remove("scan/1%.h5")
    with fails("file", "all.h5:/x", "source file 1%.h5 is missing"):
        read("scan/all.h5")
    save("scan/1%.h5", "other")
    with fails("file", "1%.h5:x: is missing"):
        read("scan/all.h5")
    save("scan/1%.h5", data=STACK[4:-1])
    with fails("file", "1%.h5:x", "lacks elements"):
        read("scan/all.h5")


def save_unlimited(sources):
    """Rows of 4, taken in turn from sources that grow, or one from each file of a pattern."""
    h5s, creation = h5py.h5s, h5py.h5p.create(h5py.h5p.DATASET_CREATE)

    def rows(start, step):
        space = h5s.create_simple((0, 4), (h5s.UNLIMITED, 4))
        space.select_hyperslab((start, 0), (h5s.UNLIMITED, 1), (step, 1), (1, 4))
        return space

    for start, name in enumerate(sources):
        taken = h5s.create_simple((4,)) if b"%b" in name else rows(0, 1)
        creation.set_virtual(rows(start, len(sources)), name, b"x", taken)
    with h5py.File("all.h5", "w") as file:
        h5py.h5d.create(file.id, b"x", h5py.h5t.NATIVE_INT32, rows(0, 1), creation)


def test_virtual_datasets_that_grow():
    save("even.h5", data=X[::2])
    save("odd.h5", data=X[1::2])
    save_unlimited([b"even.h5", b"odd.h5"])
    assert_same(read("all.h5"), X)
    save("long.h5", data=X)
    save_unlimited([b"long.h5", b"odd.h5"])
    with fails("file", "odd.h5:x", "lacks elements"):
        read("all.h5")
    save_unlimited([b"row%b.h5"])
    with fails("file", "row0.h5 is missing"):
        read("all.h5")
    for number, row in enumerate(X):
        save(f"row{number}.h5", data=row)
    assert_same(read("all.h5"), X)


def test_sources_in_the_same_file_and_in_a_circle():
    save("a.h5")
    with h5py.File("a.h5", "a") as file:
        for name, source in {"view": "x", "circle": "circle"}.items():
            layout = h5py.VirtualLayout(X.shape, X.dtype)
            layout[:] = h5py.VirtualSource(".", source, X.shape)
            file.create_virtual_dataset(name, layout)
    assert_same(read("a.h5:view"), X)
    with fails("file", "in a circle"):
        read("a.h5:circle")


def test_external_links():
    os.mkdir("scan")
    save("scan/data.h5", "entry/x", STACK)
    with h5py.File("scan/master.h5", "w") as file:
        file["data"] = h5py.ExternalLink("data.h5", "/entry")
    assert_same(read("scan/master.h5:/data/x"), STACK)
    before = Path("scan/data.h5").read_bytes()
    with fails("file", "external link"):
        write("scan/master.h5:/data/y", X)
    assert Path("scan/data.h5").read_bytes() == before
    os.remove("scan/data.h5")
    with fails("file", "master.h5:/data/x: its external link to data.h5:/entry: is missing"):
        read("scan/master.h5:/data/x")


def test_bare_external_data():
    save("a.h5", external=[("1.bin", 8, 16), ("2.bin", 0, h5py.h5f.UNLIMITED)])
    assert_same(read("a.h5"), X)
    os.truncate("2.bin", 31)
    with fails("file", "2.bin is too short"):
        read("a.h5")


def test_a_source_that_changes_during_the_run():
    save_virtual([np.s_[:4], np.s_[4:]])
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(read, "scan/all.h5", "sum(x * arange(9000)[:, None, None, None])")
        while not reading.done():
            os.utime("scan/1%.h5", ns=(0, time.monotonic_ns()))
        with fails("file", "1%.h5: changed during the run"):
            reading.result()
