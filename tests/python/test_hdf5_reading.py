"""Reading HDF5 files, against h5py."""

import json
import os
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from command_line import command
from compare import assert_same
from hdf5_support import (
    STACK,
    STORAGES,
    X,
    h5py,
    in_scratch_folder,  # noqa: F401
    load,
    read,
    save,
    skip_if_refused,
    write,
)
from support import BFLOAT16, DTYPES, each, fails, random_values, run_python, seeded

NUMPY_DTYPES = [dtype for dtype in DTYPES if dtype != BFLOAT16]


def spoil_chunk(path, index=0, at=5):
    with h5py.File(path) as file:
        offset = file["x"].id.get_chunk_info(index).byte_offset
    data = bytearray(Path(path).read_bytes())
    data[offset + at] ^= 0x10
    Path(path).write_bytes(data)


# ---- Types --------------------------------------------------------------------------------------


@each("storage", STORAGES)
def test_every_type_in_both_byte_orders(storage):
    for dtype in NUMPY_DTYPES:
        x = random_values(seeded(dtype), dtype, STACK.shape)
        for order, name in ("<", "little"), (">", "big"):
            save(
                "a.h5", f"{dtype}/{name}", x.astype(dtype.newbyteorder(order)), **STORAGES[storage]
            )
            assert_same(read(f"a.h5:/{dtype}/{name}"), x)


@each("storage", ["contiguous", "shuffled"])
@each("part", ["<f2", ">f2", "<i2", ">f8"])
@each("names", [("r", "i"), ("imag", "real")])
def test_pairs_read_as_complex(storage, part, names):
    pairs = np.empty(STACK.shape, [(name, part) for name in names])
    real, imag = sorted(names, reverse=True)
    pairs[real], pairs[imag] = STACK / 7, STACK[::-1] / -9e6
    save("a.h5", data=pairs, **STORAGES[storage])
    want = (pairs[real] + 1j * pairs[imag].astype("f8")).astype("c16" if "8" in part else "c8")
    assert_same(read("a.h5"), want)
    assert_same(read("a.h5", "x[1::3, 5:, ::7]"), want[1::3, 5:, ::7])


def test_types_that_need_converting_or_have_another_name():
    twelve_bits = h5py.h5t.STD_U16BE.copy()
    twelve_bits.set_precision(12)
    twelve_bits.set_offset(3)
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("packed", data=STACK, dtype=h5py.Datatype(twelve_bits), chunks=True)
        file.create_dataset("enum", data=X, dtype=h5py.enum_dtype({"A": 0, "B": 1}, "i2"))
    assert_same(read("a.h5:packed"), STACK)
    assert_same(read("a.h5:enum"), X, "int16")


def test_fixed_strings_read_as_their_bytes():
    words = np.array([b"abc", b"de", b"fgh"])
    for name, options in {"plain": {}, "gzip": {"compression": "gzip", "chunks": (2,)}}.items():
        save("a.h5", name, words, **options)
        assert_same(read(f"a.h5:{name}", "x[:, 1:]"), words.view("u1").reshape(3, 3)[:, 1:])
    terminated = h5py.h5t.C_S1.copy()
    terminated.set_size(4)
    with h5py.File("b.h5", "w") as file:
        x = h5py.h5d.create(file.id, b"x", terminated, h5py.h5s.create_simple((1,)))
        x.write(h5py.h5s.ALL, h5py.h5s.ALL, np.array([b"a\0??"]), terminated)
    assert_same(read("b.h5:x"), [[ord("a"), 0, 0, 0]], "uint8")


@pytest.mark.parametrize(
    ("data", "name"),
    [
        ("text", "strings of variable length"),
        (np.zeros(2, "i4, f4, f4"), "records"),
        (np.zeros(2, [("r", "f4"), ("i", "f8")]), "not numbers of one type"),
        (np.zeros(2, np.longdouble), "long doubles"),
        (np.zeros(2, "V3"), "opaque"),
        (h5py.Empty("f4"), "null dataspace"),
    ],
)
def test_other_types_are_refused_by_name(data, name):
    save("a.h5", data=data)
    with fails("file", "a.h5:x", name):
        read("a.h5:x")


# ---- Layouts and filters ------------------------------------------------------------------------


@each("storage", STORAGES)
@each("memory", [None, 1 << 20])
def test_regions_that_cut_step_and_overlap(storage, memory):
    save("a.h5", data=STACK, **STORAGES[storage])
    x = STACK
    for expression, want in {
        "x[3:, 1::9, ::-4]": x[3:, 1::9, ::-4],
        "x[7, 69]": x[7, 69],
        "x[1:] ^ x[:-1] ^ x[0]": x[1:] ^ x[:-1] ^ x[0],
        "transpose(x, (2, 0, 1))": x.transpose(2, 0, 1),
        "x - min(x, axis=0)": x - x.min(axis=0),
    }.items():
        assert_same(read("a.h5", expression, memory=memory, threads=3), want)
    assert_same(read("a.h5", window="2:9, 10:50, 89:"), x[2:9, 10:50, 89:])


def test_threads_share_large_chunks():
    x = np.tile(STACK, (1, 12, 12))
    save("a.h5", data=x, chunks=(1, *x.shape[1:]), compression=1)
    for memory in (None, 8 << 20):
        assert_same(read("a.h5", "sum(x, axis=0)", threads=4, memory=memory), x.sum(axis=0))
    spoil_chunk("a.h5", index=6, at=100)
    assert_same(read("a.h5", "sum(x[:6], axis=0)", threads=4), x[:6].sum(axis=0))
    with fails("file", r"the chunk at \(6, 0, 0\)"):
        read("a.h5", "sum(x, axis=0)", threads=4)


def test_odd_shapes_and_files():
    compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    compact.set_layout(h5py.h5d.COMPACT)
    with h5py.File("a.h5", "w", userblock_size=512, libver=("v110", "v110")) as file:
        file["scalar"], file["empty"], file["größe: 1"] = 2.5, np.zeros((2, 0)), STACK
        file.create_dataset("compact", data=X, dcpl=compact)
        file.create_dataset("single", data=X, chunks=X.shape, compression="gzip")
        file.create_dataset("growing", data=X, maxshape=(None, 4), chunks=(2, 3))
        file.create_dataset("scaled", data=STACK, scaleoffset=0)
        file.create_dataset("deep", data=X.reshape(3, *[1] * 30, 4), compression="gzip")
        file["link"] = h5py.SoftLink("/compact")
        names = list(file)
    for name in names:
        assert_same(read(f"a.h5:{name}"), load("a.h5", name))
    command("-e", "y = x", "-i", "x=a.h5:größe: 1", "-o", "y=y.npy", "--quiet")  # mapped
    assert_same(np.load("y.npy"), STACK)


@each("storage", STORAGES)
@each("fill", [None, 7])
def test_what_was_never_written_reads_as_the_fill_value(storage, fill):
    with h5py.File("a.h5", "w") as file:
        for name in ("none", "some"):
            file.create_dataset(name, STACK.shape, "i2", fillvalue=fill, **STORAGES[storage])
        file["some"][4, 20:40] = 3
    for name in ("none", "some"):
        assert_same(read(f"a.h5:{name}"), load("a.h5", name))


def test_a_chunk_may_skip_filters():
    with h5py.File("a.h5", "w") as file:
        x = file.create_dataset("x", data=X, chunks=(1, 4), compression="gzip", shuffle=True)
        x.id.write_direct_chunk((1, 0), (-X[1]).tobytes(), filter_mask=0b11)
    assert_same(read("a.h5"), X * np.int32([[1], [-1], [1]]))


@each("size", [1, 2, 511, 513, 70001])
@each("byte", [0, 255, None])
def test_checksums(size, byte):
    x = random_values(seeded(size), np.dtype("u1"), size) if byte is None else np.full(size, byte)
    save("a.h5", data=x.astype("u1"), chunks=(size,), fletcher32=True)
    assert_same(read("a.h5"), x, "uint8")
    spoil_chunk("a.h5", at=size // 2)
    with fails("file", r"a.h5:/x: the chunk at \(0,\)", "checksum"):
        read("a.h5")


def test_a_damaged_chunk_is_named():
    save("a.h5", data=STACK, **STORAGES["gzip"])
    spoil_chunk("a.h5", index=4, at=100)
    assert "the chunk at (4, 0, 0): is damaged" in command("-e", "y = x", "-i", "x=a.h5", status=1)
    with h5py.File("a.h5", "a") as file:
        file["x"].id.write_direct_chunk((4, 0, 0), zlib.compress(b"short"))
    with fails("file", "decodes to 5 bytes"):
        read("a.h5")


def test_plugins():
    save("a.h5", data=STACK // 64, chunks=(2, 30, 40), compression="lzf", shuffle=True)
    no_plugins = os.environ | {"HDF5_PLUGIN_PATH": "."}
    message = command("-e", "y = x", "-i", "x=a.h5", status=1, env=no_plugins)
    assert "filter 32000 (lzf); install the package bitshuffle" in message
    assert "filters: shuffle, lzf" in command("show", "a.h5", env=no_plugins)
    assert_same(skip_if_refused("needs the HDF5 plugin", lambda: read("a.h5")), STACK // 64)


def test_a_plugin_that_decodes_to_the_wrong_size_is_caught():
    options = {"compression": 32008, "compression_opts": (0, 3, 4, 0, 0), "chunks": X.shape}
    with h5py.File("a.h5", "w") as file:
        x = file.create_dataset("x", X.shape, X.dtype, allow_unknown_filter=True, **options)
        x.id.write_direct_chunk((0, 0), bytes(32))
    with fails("file", "the chunk at"):
        skip_if_refused("needs the HDF5 plugin", lambda: read("a.h5"))


# ---- Names and bad files ------------------------------------------------------------------------


def test_names():
    save("a.h5", "exchange/data")
    save("a.h5", "title", np.bytes_("a scan"))
    assert_same(read("a.h5"), X)
    save("a.h5", "exchange/dark")
    with fails("usage", "pick one", "'/exchange/dark', '/exchange/data'"):
        read("a.h5")
    with fails("file", "no tensor '/exchange/dta'", "did you mean '/exchange/data'"):
        read("a.h5:/exchange/dta")
    with fails("file", "is a group"):
        read("a.h5:/exchange")


def test_show():
    save("a.h5", "scan/frames", STACK, **STORAGES["shuffled"])
    with h5py.File("a.h5", "a") as file:
        file["scan/frames"].attrs.update(units="µs", _FillValue=np.uint16(9), gain=[1.5, 2])
        file["title"], file["gone"] = "text", h5py.ExternalLink("gone.h5", "x")
    gone, frames, title = json.loads(command("show", "--json", "a.h5"))["tensors"]
    assert (frames["name"], frames["dtype"]) == ("/scan/frames", "uint16")
    assert (frames["shape"], frames["nodata"]) == ([11, 70, 90], 9)
    tags = {"chunks": "(3, 7, 9)", "filters": "shuffle, deflate, fletcher32", "@units": "µs"}
    assert frames["tags"] == frames["tags"] | tags | {"@gain": "1.5, 2"}
    assert "gone.h5" in gone["tags"]["unreadable"]
    assert "strings" in title["tags"]["unreadable"]


def test_files_that_are_not_whole():
    save("a.h5", data=STACK)
    with h5py.File("a.h5", "a"):
        assert "open for writing" in command("show", "a.h5", status=1)
        with fails("file", "open for writing"):
            write("a.h5", X)
    os.truncate("a.h5", 50_000)
    assert "a.h5: is cut short" in command("-e", "y = x", "-i", "x=a.h5", status=1)
    Path("a.h5").write_text("notes")
    assert "a.h5: is no HDF5 file" in command("show", "a.h5", status=1)
    with fails("file", "is no HDF5 file"):
        write("a.h5", X)
    assert Path("a.h5").read_text() == "notes"


# ---- In a host program --------------------------------------------------------------------------


def test_threads_beside_h5py():
    save("a.h5", data=STACK, **STORAGES["shuffled"])

    def round_trip(number):
        write(f"{number}.h5", Path("a.h5"), compress="deflate")
        return load(f"{number}.h5", "y")

    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(round_trip, range(12)):
            assert_same(found, STACK)


def test_a_fork_while_another_thread_reads():
    save("a.h5", data=STACK, **STORAGES["shuffled"])
    script = f"""
        import os, threading
        from pathlib import Path
        total = lambda: support.evaluate("sum(x)", x=Path({os.path.abspath("a.h5")!r}))
        total()
        threading.Thread(target=lambda: [total() for _ in range(20)]).start()
        for _ in range(5):
            if os.fork() == 0:
                os._exit(int(total() != {STACK.sum()}))
            assert os.wait()[1] == 0
    """
    run_python(script)
