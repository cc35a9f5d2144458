""".npz and safetensors files, against NumPy and the safetensors package."""

import io
import json
import os
import resource
import struct
import subprocess
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

import graphrun
from compare import assert_same
from support import BFLOAT16, DTYPES, each, evaluate, fails, random_values, seeded

COMMAND = Path(os.environ.get("GRAPHRUN_COMMAND", "build/graphrun")).resolve()
CONTAINERS = ["c.npz", "c.safetensors"]
WAYS_TO_WRITE = [("c.npz", None), ("c.npz", "deflate"), ("c.safetensors", None)]
X = np.arange(12, dtype=np.int32).reshape(3, 4)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, **arrays):
    if path.endswith(".npz"):
        np.savez(path, **arrays)
    else:
        safetensors.numpy.save_file(arrays, path)


def load(path):
    if not path.endswith(".npz"):
        return safetensors.numpy.load_file(path)
    with np.load(path) as arrays:
        return {name: a.view(BFLOAT16) if a.dtype.kind == "V" else a for name, a in arrays.items()}


def assert_holds(path, **arrays):
    found = load(path)
    assert found.keys() == arrays.keys()
    for name, array in arrays.items():
        assert_same(found[name], array)


def read(path, expression="x"):
    return evaluate(f"y = {expression}", x=Path(path))


def command(*arguments, status=0, **options):
    done = subprocess.run([COMMAND, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def shown(path):
    return {t["name"]: t for t in json.loads(command("show", "--json", path))["tensors"]}


def samples(path):
    """Every type that the format has, and odd shapes."""
    dtypes = [d for d in DTYPES if path.endswith(".npz") or d != np.complex128]
    arrays = {f"of_{d.name}": random_values(seeded(d), d, (3, 7)) for d in dtypes}
    return arrays | {"scalar": np.array(2.5), "empty": np.zeros((2, 0, 3), np.int16)}


def write_safetensors(path, header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + data)


def entry(dtype, shape, begin, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [begin, end]}


def npy_bytes(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


# ---- Both formats


@each("path", CONTAINERS)
def test_every_type_is_read(path):
    arrays = samples(path)
    save(path, **arrays)
    listed = shown(path)
    for name, array in arrays.items():
        assert_same(read(f"{path}:{name}"), array)
        assert (listed[name]["dtype"], listed[name]["shape"]) == (array.dtype.name, [*array.shape])
    assert [*shown(f"{path}:scalar")] == ["scalar"]


@pytest.mark.parametrize(("path", "codec"), WAYS_TO_WRITE)
def test_every_type_is_written_by_one_run(path, codec):
    arrays = samples(path) | {"large": np.arange(700_001.0)}
    text = ";".join(f"{name} = in_{name}" for name in arrays)
    operands = {f"in_{name}": array for name, array in arrays.items()}
    evaluate(text, out=dict.fromkeys(arrays, path), compress=codec, **operands)
    assert_holds(path, **arrays)
    assert os.listdir() == [path]
    assert (os.path.getsize(path) < arrays["large"].nbytes / 2) == bool(codec)


@each("path", CONTAINERS)
def test_an_input_without_a_name(path):
    save(path, only=X)
    assert_same(read(path), X)
    save(path, w=X + 1, x=X)
    assert_same(read(path), X)
    save(path, bias=X, weight=X)
    with fails("usage", "holds 2 tensors", "'bias', 'weight'"):
        read(path)
    with fails("file", "has no tensor 'wieght'", "did you mean 'weight'"):
        read(f"{path}:wieght")


@each("path", CONTAINERS)
def test_names_are_only_text(path):
    for name in ["a:b/c.d", 'é "x"\\%s 名', "x.npz:y"]:
        evaluate("y = x", x=X, out=f"{path}:{name}")
        assert_same(load(path)[name], X)
        assert_same(read(f"{path}:{name}"), X)


def test_colons_in_the_names_of_files():
    os.mkdir("a.npz:b")
    for path in ["12:30.npy", "a.npz:b/c.npy"]:
        evaluate("y = x", x=X, out=path)
        assert_same(np.load(path), X)
        assert_same(read(path), X)
    np.savez("c.npz", **{"x.npy": X})
    np.save("c.npz:x.npy", X + 1)
    assert_same(read("c.npz:x.npy"), X + 1)
    save("12:30.npz", a=X, b=X + 1)
    assert_same(read("12:30.npz:b"), X + 1)
    with fails("usage", "holds one tensor"):
        read("12:30.npy:x")


@each("path", CONTAINERS)
def test_other_members_are_kept(path):
    arrays = samples(path)
    save(path, x=X, **arrays)
    os.chmod(path, 0o640)
    os.symlink(path, link := f"link-{path}")
    command(
        "-e",
        "y = float64(x[0]); z = x + 1",
        "-i",
        f"x={path}",
        "-o",
        f"y={link}:x",
        "-o",
        f"z={path}",
    )
    assert_holds(path, x=np.float64(X[0]), z=X + 1, **arrays)
    assert os.path.islink(link)
    assert os.stat(path).st_mode & 0o777 == 0o640


@pytest.mark.parametrize(("path", "codec"), WAYS_TO_WRITE)
def test_outputs_of_variable_length(path, codec):
    save(path, old=X)
    x = np.arange(200_000, dtype=np.int32)
    text = "a = extract(x % 2 == 0, x); b = float64(x); c = extract(x < 0, x)"
    evaluate(text, x=x, out=dict.fromkeys("abc", path), compress=codec)
    assert_holds(path, old=X, a=x[::2], b=np.float64(x), c=x[:0])


@each("path", CONTAINERS)
def test_a_failure_changes_nothing(path):
    save(path, x=X)
    before = Path(path).read_bytes()
    with fails("fault"):
        evaluate("a = x; b = 1 // x", x=X, out={"a": path, "b": f"new-{path}"})
    with fails("file", "too large|no room"):
        evaluate("a = x; b = x", x=np.broadcast_to(1j, 2**58), out=dict.fromkeys("ab", path))
    with fails("usage", "is also where output 'a' goes"):
        evaluate("a = x; b = x", x=X, out={"a": path, "b": f"./{path}:a"})
    small = (len(before) + 100,) * 2
    message = command(
        *("-e", "y = x[0, 0] + arange(20)", "-i", f"x={path}", "-o", f"y={path}"),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, small),
    )
    assert "File too large" in message
    assert Path(path).read_bytes() == before
    assert os.listdir() == [path]


@each("path", CONTAINERS)
def test_another_writer_is_not_undone(path):
    """The run waits at its pipe, which is an output that it finishes before the container."""
    save(path, x=X)
    os.mkfifo("pipe")
    line = [COMMAND, "-e", "a = arange(1000000); b = arange(3)", "-o", "a=pipe", "-o", f"b={path}"]
    with (
        subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as run,
        open("pipe", "rb") as pipe,
    ):
        evaluate("other = x", x=X, out=path)
        pipe.read()
        assert "changed during the run" in run.stderr.read()
    assert_holds(path, x=X, other=X)


@each("path", CONTAINERS)
def test_a_target_that_is_no_container(path):
    Path(path).write_text("some notes that matter, and are long enough")
    with fails("file", "is not a", "remove it"):
        evaluate("y = x", x=X, out=path)
    Path(path).write_text("")
    evaluate("y = x", x=X, out=path)
    assert_holds(path, y=X)


@pytest.mark.parametrize(("path", "codec"), WAYS_TO_WRITE)
def test_many_members_share_one_descriptor(path, codec):
    count = 300
    (np.savez_compressed if codec else save)(path, **{f"x{i}": X + i for i in range(count)})
    line = ["--compress", codec or "none"]
    for i in range(count):
        line += ["-e", f"y{i} = -x{i}", "-i", f"x{i}={path}", "-o", f"y{i}=new-{path}"]
    command(*line, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert_holds(f"new-{path}", **{f"y{i}": -X - i for i in range(count)})


@pytest.mark.parametrize("saver", [np.savez, np.savez_compressed, None])
def test_damage_is_an_error(saver):
    path = "c.npz" if saver else "c.safetensors"
    (saver or save)(path, x=X)
    whole = Path(path).read_bytes()
    for size in range(len(whole)):
        Path(path).write_bytes(whole[:size])
        with fails("file", path):
            read(path)
        Path(path).write_bytes(whole[:size] + bytes([whole[size] ^ 0x55]) + whole[size + 1 :])
        try:
            values = read(path)
        except graphrun.Error:
            continue
        assert not saver or np.array_equal(values, X)  # only zip has a checksum


# ---- .npz


@pytest.mark.parametrize("saver", [np.savez, np.savez_compressed])
def test_npz_members_in_any_layout_and_order(saver):
    x = seeded("npz").integers(0, 1000, (900, 700), np.int32)
    saver("c.npz", c=x, fortran=np.asfortranarray(x), big=x.astype(">i4"))
    for name in ["c", "fortran", "big"]:
        for expression in ["x", "x[::-1, 5::3]", "transpose(x)", "x[1, 2:4]"]:
            want = eval(expression, {"x": x, "transpose": np.transpose})
            assert_same(read(f"c.npz:{name}", expression), want)
        command("-e", "y = x", "-i", f"x=c.npz:{name}", "-o", "y=y.npy")
        assert_same(np.load("y.npy"), x)


@each("shape", [(3, 100_001), (701, 3, 101), (2, 3, 40_000, 2)])
def test_npz_deflates_noise_in_slabs(shape):
    x = seeded(shape).integers(0, 2**32, shape, np.uint32)
    text = "y = x; t = transpose(x)"
    evaluate(text, x=x, out=dict.fromkeys("yt", "c.npz"), compress="deflate")
    assert_holds("c.npz", y=x, t=x.T)


@pytest.mark.parametrize("part", ["x[:5]", "x"])
@pytest.mark.parametrize(("saver", "count"), [(np.savez_compressed, 10**5), (np.savez, 3 * 10**6)])
def test_npz_damage_is_found_whatever_is_read(saver, count, part):
    saver("c.npz", x=seeded("crc").random(count))
    assert read("c.npz", part)[0] == seeded("crc").random()
    data = bytearray(Path("c.npz").read_bytes())
    data[-1000] ^= 1
    Path("c.npz").write_bytes(data)
    with fails("file", "c.npz:x: is damaged"):
        read("c.npz", part)


def test_npz_with_zip64_records(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    np.savez("c.npz", a=X, x=X + 1)
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 2**31 - 1)
    assert b"PK\x06\x06" in Path("c.npz").read_bytes()
    evaluate("y = x", x=Path("c.npz"), out="c.npz")
    assert_holds("c.npz", a=X, x=X + 1, y=X + 1)


def test_npz_keeps_what_it_cannot_read():
    np.savez_compressed("c.npz", x=X, words=np.array(["a", "b"]))
    with zipfile.ZipFile("c.npz", "a") as archive:
        archive.writestr("notes.txt", "hello")
        archive.writestr("packed.npy", npy_bytes(X), zipfile.ZIP_BZIP2)
        archive.writestr("short.npy", npy_bytes(X)[:-1])
        archive.comment = b"mine"
    for name, cause in {"words": "strings", "packed": "method 12", "short": "too short"}.items():
        with fails("file", f"c.npz:{name}: ", cause):
            read(f"c.npz:{name}")
        assert cause in shown("c.npz")[name]["tags"]["unreadable"]
    evaluate("y = x", x=X, out="c.npz")
    with np.load("c.npz") as kept:
        assert (kept["notes.txt"], [*kept["words"]]) == (b"hello", ["a", "b"])
        assert kept.zip.comment == b"mine"
        assert kept.zip.getinfo("x.npy").compress_type == zipfile.ZIP_DEFLATED


def test_npz_refuses_other_codecs():
    with fails("usage", "no codec 'zstd'; use deflate or none"):
        evaluate("y = x", x=X, out="c.npz", compress="zstd")


# ---- safetensors


def test_safetensors_are_written_as_the_library_would():
    evaluate("b = int8(x); a = float32(x)", x=X, out=dict.fromkeys("ab", "c.safetensors"))
    want = safetensors.numpy.save({"a": np.float32(X), "b": np.int8(X)})
    assert Path("c.safetensors").read_bytes() == want


def test_safetensors_unaligned_data():
    x = np.arange(5000.0)
    header = {"x": entry("F64", [5000], 1, 40001), "a": entry("U8", [], 0, 1)}
    write_safetensors("c.safetensors", header, b"\7" + x.tobytes())
    command("-e", "y = x * 2", "-i", "x=c.safetensors", "-o", "y=c.safetensors")
    assert_holds("c.safetensors", a=np.array(7, np.uint8), x=x, y=x * 2)


@each("name", ["e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu"])
def test_safetensors_floats_of_8_bits(name):
    code = "F8_" + name.removesuffix("fn").removesuffix("fnu").upper()
    x = np.arange(256, dtype=np.uint8).reshape(8, 32).view(getattr(ml_dtypes, f"float8_{name}"))
    write_safetensors("c.safetensors", {"x": entry(code, [8, 32], 0, 256)}, x.tobytes())
    assert_same(read("c.safetensors"), x.astype(np.float32))
    assert_same(read("c.safetensors", "x[1::3, ::-2]"), x[1::3, ::-2].astype(np.float32))
    assert shown("c.safetensors")["x"]["dtype"] == "float32"


def test_safetensors_keep_metadata_and_unknown_types():
    metadata = {"format": "pt", "note": 'é\n"\0'}
    header = {"__metadata__": metadata, "small": entry("F4", [6], 0, 3)}
    write_safetensors("c.safetensors", header, b"abc")
    with fails("file", "c.safetensors:small: the type F4 is not supported"):
        read("c.safetensors")
    assert json.loads(shown("c.safetensors")["small"]["tags"]["metadata"]) == metadata
    evaluate("y = x", x=X, out="c.safetensors")
    with safetensors.safe_open("c.safetensors", "np") as file:
        assert file.metadata() == metadata
    small = dict(safetensors.deserialize(Path("c.safetensors").read_bytes()))["small"]
    assert small == {"dtype": "F4", "shape": [6], "data": b"abc"}


@pytest.mark.parametrize(
    ("header", "size", "cause"),
    [
        ({"x": entry("U8", [4], 0, 4)}, 3, "too short"),
        ({"x": entry("U8", [4], 0, 4)}, 5, "follow the last tensor"),
        ({"x": entry("U8", [4], 1, 5)}, 5, "follows a gap"),
        ({"x": entry("U8", [4], 0, 4), "y": entry("U8", [2], 2, 4)}, 4, "overlaps"),
        ({"x": entry("F32", [4], 0, 4)}, 4, "take 16"),
        ({"x": entry("U8", [2**62, 4], 0, 0)}, 0, "too large"),
        ({"x": entry("U8", [0, 2**62, 4], 0, 0)}, 0, "too large"),
        ({"x": entry("U8", [-1], 0, 0)}, 0, "shape of 'x'"),
        ({"x": entry("U8", [1] * 33, 0, 1)}, 1, "limit of 32"),
        ({"x": entry("U8", [1], 1, 0)}, 1, "offsets"),
        ({"x": {"dtype": "U8"}}, 0, "entry for 'x'"),
        ({"__metadata__": {"a": 1}}, 0, "metadata"),
        (b'{"x": 1, "x": 2}', 0, "duplicate"),
        (b'{"x":' + b"[" * 100_000, 0, "depth"),
        ({}, 0, "holds no tensors"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_safetensors_refusals(header, size, cause):
    write_safetensors("c.safetensors", header, bytes(size))
    with fails("file", "c.safetensors", cause):
        read("c.safetensors")


def test_safetensors_limits():
    with open("c.safetensors", "wb") as file:
        file.write(struct.pack("<Q", 100_000_001) + b"{")
        file.truncate(200_000_000)
    with fails("file", "over the limit of 100 MB"):
        read("c.safetensors")
    with fails("usage", "complex128"):
        evaluate("y = complex128(x)", x=X, out="d.safetensors")
    with fails("usage", "__metadata__"):
        evaluate("y = x", x=X, out="d.safetensors:__metadata__")


def test_a_sharded_checkpoint():
    os.mkdir("model")
    index = "model/model.safetensors.index.json"
    save("model/1.safetensors", a=X)
    save("model/2.safetensors", b=X + 1)
    shards = {"a": "1.safetensors", "b": "2.safetensors"}
    Path(index).write_text(json.dumps({"weight_map": shards}))
    assert_same(evaluate("a + b", a=Path(index), b=Path(f"{index}:b")), 2 * X + 1)
    assert {name: t["tags"]["shard"] for name, t in shown(index).items()} == shards
    with fails("usage", "not written"):
        evaluate("y = x", x=X, out=index)
    for shard, cause in {
        "3.safetensors": "No such file",
        "1.safetensors": "has no tensor 'x'",
        7: "must be",
    }.items():
        Path(index).write_text(json.dumps({"weight_map": {"x": shard}}))
        with fails("file", cause):
            read(index)
