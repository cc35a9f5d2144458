"""Writes the first inputs of each fuzz target, and the words that it may insert.

Usage: seeds.py FOLDER, which gets NAME/ and NAME.dict for each target.
"""

import io
import json
import re
import struct
import sys
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
sys.path.append(str(HERE.parent / "python"))
from ir import Net  # noqa: E402

ARRAYS = [
    np.arange(6, dtype="<f4").reshape(2, 3),
    np.arange(24, dtype=">i2").reshape(2, 3, 4).T,
    np.array(True),
    np.zeros((0, 2), np.complex64),
]

# Each takes a tensor of shape (2, 4, 6) and then these constants, and has these attributes.
LAYERS = {
    "Add": ([np.float32([1])], {"auto_broadcast": "numpy"}),
    "Broadcast": ([[3, 2, 4, 6]], {"mode": "bidirectional"}),
    "Clamp": ([], {"min": 0, "max": 6.5}),
    "Concat": ([np.ones((2, 1, 6), np.float32)], {"axis": 1}),
    "Convert": ([], {"destination_type": "u8"}),
    "FakeQuantize": ([np.float32(i % 2) for i in range(4)], {"levels": 256}),
    "Gather": ([[[1, -1], [0, 2]], 1], {"batch_dims": 1}),
    "PReLU": ([np.float32([1, 2, 3, 4])], {}),
    "ReduceMean": ([[0, -1]], {"keep_dims": "true"}),
    "Reshape": ([[0, -1, 3]], {"special_zero": "true"}),
    "Slice": ([[1], [-1], [2], [2]], {}),
    "Split": ([2], {"num_splits": 3, "outputs": 3}),
    "Squeeze": ([], {}),
    "StridedSlice": (
        [[0, 1], [2, 3], [1, -1]],
        {"begin_mask": "1,0", "end_mask": "0,1", "new_axis_mask": "0,0", "ellipsis_mask": "0"},
    ),
    "Transpose": ([[2, 0, 1]], {}),
    "Unsqueeze": ([[0, 2]], {}),
    "VariadicSplit": ([1, [1, -1]], {"outputs": 2}),
}


def lines_of(name):
    return (HERE / name).read_bytes().splitlines()


def graph_xml():
    paths = [*ROOT.glob("samples/*/model.xml"), *ROOT.glob("bench/graphs/*.xml")]
    texts = [re.sub(r"(?s)<!--.*?-->", "", path.read_text()) for path in sorted(paths)]
    return [*map(str.encode, texts), texts[0].encode("utf-16"), *lines_of("graphs.txt")]


def expression():
    return lines_of("expressions.txt")


def ir():
    for kind, (constants, data) in LAYERS.items():
        net = Net()
        net.result(net.layer(kind, net.parameter(shape="2,4,6"), *constants, **data))
        yield net.text().encode() + b"\0" + net.weights
    net = Net(version=10)
    shape = net.layer("ShapeOf", net.parameter(shape="?,1..4"), output_type="i64")
    net.result(net.layer("Range", 0, net.layer("Gather", shape, 1, 0), 1, output_type="f16"))
    yield net.text().encode() + b"\0" + net.weights


def saved(save, *arguments, **keywords):
    save(file := io.BytesIO(), *arguments, **keywords)
    return file.getvalue()


def npy():
    write = np.lib.format.write_array
    return [saved(write, array, (version, 0)) for array in ARRAYS for version in (1, 2, 3)]


def npz():
    return [saved(save, *ARRAYS[:2]) for save in (np.savez, np.savez_compressed)]


def safetensors():
    for code, size in {"F32": 4, "BF16": 2, "F8_E4M3": 1, "C64": 8}.items():
        entries = {
            "__metadata__": {"format": "pt"},
            "a": {"dtype": code, "shape": [2, 3], "data_offsets": [0, 6 * size]},
            "b": {"dtype": "BOOL", "shape": [], "data_offsets": [6 * size, 6 * size + 1]},
            "c": {"dtype": "I64", "shape": [0, 7], "data_offsets": [0, 0]},
        }
        header = json.dumps(entries).encode()
        yield len(header).to_bytes(8, "little") + header + bytes(range(6 * size + 1))


def raster_header():
    fields = [(256, 4), (257, 4), (259, 8), (273, 200), (279, 9), (330, 8)]
    for order, mark in [("<", b"II"), (">", b"MM")]:
        entries = b"".join(struct.pack(order + "HHII", tag, 4, 1, value) for tag, value in fields)
        yield mark + struct.pack(order + "HIH", 42, 8, len(fields)) + entries + bytes(140)
    entries = b"".join(struct.pack("<HHQQ", tag, 16, 1, value) for tag, value in fields)
    yield b"II" + struct.pack("<HHHQQ", 43, 8, 0, 16, len(fields)) + entries + bytes(80)
    # Two records, their dimension, no attributes, and one variable of int32.
    words = [2, 10, 1, 1, 0, 0, 0, 0, 11, 1, 1, 0, 1, 0, 0, 0, 4, 4, 80, 7, 7]
    for version in (1, 2, 5):
        yield b"CDF" + struct.pack(f">B{len(words)}{'Q' if version == 5 else 'I'}", version, *words)
    yield b"SQLite format 3\0\x10\0"
    yield b"PCIDSK" + b"1".rjust(26)


def pattern():
    return [b"in/{id}_B4.TIF\nin/a_b_B4.TIF", b"{a}_{b}/{a}.h5:/{{x}}/{c}\np_q/p.h5:/{x}/data"]


def job_list():
    text = (
        'Title\nid,x,y,Gain,scene,n,# why\n1,a.npy,"b,""c"".npy",0.5,s,3,\n\n2,c.npy,,"1,5",t,,é\n'
    )
    record = "1\t0.1.0\t00000000000000ff\t1\t9 17.000000001 5 y%25.npy\t-1 0.0 0 x.npy\tend\n"
    return [text.encode(), text.replace(",", ";").encode("utf-16"), record.encode()]


# The sources whose quoted words a target's inputs may hold.
TARGETS = {
    graph_xml: ["graph/*.c", "ops/*.c", "core/dtype.c"],
    expression: ["graph/expression.c", "graph/evaluate.c", "ops/*.c", "core/dtype.c"],
    ir: ["formats/openvino/*.c"],
    npy: ["formats/npy_header.c", "core/dtype.c"],
    npz: ["formats/npy_header.c"],
    safetensors: ["formats/safetensors_header.c", "formats/float8.c"],
    raster_header: [],
    pattern: [],
    job_list: ["batch/job_list.c", "batch/records.c"],
}
EDGES = [str(2**bits + step) for bits in (7, 8, 16, 31, 32, 58, 63, 64) for step in (-1, 0)]


def main(folder):
    for target, patterns in TARGETS.items():
        (seeds := folder / target.__name__).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(target()):
            (seeds / str(number)).write_bytes(seed)
        source = "".join(path.read_text() for glob in patterns for path in ROOT.glob(glob))
        words = sorted({*re.findall(r'"(\w+)"', source), *EDGES})
        seeds.with_suffix(".dict").write_text("".join(f'"{word}"\n' for word in words))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
