"""HDF5 files, against h5py."""

import json
import os
import re
import resource
import subprocess
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import graphrun
from compare import assert_same
from support import BFLOAT16, DTYPES, each, evaluate, fails, random_values, run_python, seeded

h5py = pytest.importorskip("h5py")

COMMAND = Path(os.environ.get("GRAPHRUN_COMMAND", "build/graphrun")).resolve()
NUMPY_DTYPES = [dtype for dtype in DTYPES if dtype != BFLOAT16]
X = np.arange(12, dtype=np.int32).reshape(3, 4)
STACK = seeded("stack").poisson(900, (11, 70, 90)).astype(np.uint16)
STORAGES = {
    "contiguous": {},
    "chunked": {"chunks": (2, 16, 25)},
    "gzip": {"chunks": (1, 70, 90), "compression": "gzip"},
    "shuffled": {"chunks": (3, 7, 9), "compression": "gzip", "shuffle": True, "fletcher32": True},
    "checksummed": {"chunks": (5, 33, 91), "fletcher32": True, "maxshape": (None,) * 3},
}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    skip_if_refused("install .*libhdf5-dev", lambda: evaluate("y = x", x=X, out="probe.h5"))
    os.remove("probe.h5")


def skip_if_refused(pattern, action):
    try:
        return action()
    except graphrun.Error as error:
        if not re.search(pattern, str(error)):
            raise
        pytest.skip(str(error))


def save(path, name="x", data=X, **options):
    with h5py.File(path, "a") as file:
        file.create_dataset(name, data=data, **options)


def load(path, name="x"):
    with h5py.File(path) as file:
        return np.asarray(file[name][()])


def read(path, expression="x", **options):
    return evaluate(f"y = {expression}", x=Path(path), **options)


def write(path, array, expression="x", **options):
    evaluate(f"y = {expression}", x=array, out=path, **options)


def command(*arguments, status=0, **options):
    """What it prints; a failure must say one line, and the library nothing."""
    done = subprocess.run([COMMAND, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    assert len(done.stderr.splitlines()) <= (status != 0), done.stderr
    return done.stderr if status else done.stdout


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


# ---- Data in other files ------------------------------------------------------------------------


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


def test_a_source_that_changes_during_the_run():
    save_virtual([np.s_[:4], np.s_[4:]])
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(read, "scan/all.h5", "sum(x * arange(9000)[:, None, None, None])")
        while not reading.done():
            os.utime("scan/1%.h5", ns=(0, time.monotonic_ns()))
        with fails("file", "1%.h5: changed during the run"):
            reading.result()


# ---- Writing ------------------------------------------------------------------------------------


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
