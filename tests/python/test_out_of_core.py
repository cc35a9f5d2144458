"""The command on files that exceed its memory budget."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

COMMAND = os.environ.get("GRAPHRUN_COMMAND", Path(__file__).parents[2] / "build/graphrun")
ROWS, COLS = 6000, 4100


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    x = np.random.default_rng(0).integers(-1000, 1000, (ROWS, COLS)).astype(np.float32)
    np.save(folder / "x.npy", x)
    np.save(folder / "fortran.npy", np.asfortranarray(x))
    np.save(folder / "tenth.npy", x[: ROWS // 10])
    yield folder
    for file in folder.iterdir():
        file.unlink()


def peak_of(folder, expression, file="x.npy", memory="16M"):
    """Runs it, and gives the peak of the command's own memory, in MiB."""
    (folder / "y.npy").unlink(missing_ok=True)
    words = ["-e", f"y = {expression}", "-i", f"x={file}", "-o", "y=y.npy", "--memory", memory]
    # A child of this process would inherit its peak, so a small one stands in between.
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", Path(COMMAND).resolve(), *words, "--threads", "2"],
        cwd=folder, env=os.environ | {"TMPDIR": str(folder)}, capture_output=True, text=True,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    return int(done.stderr.split()[-1]) / 1024


def mean(x, **axes):
    return np.mean(x, dtype=np.float64, **axes).astype(np.float32)


@pytest.mark.parametrize(
    ("expression", "file"),
    [
        ("x - mean(x, axis=0)", "x.npy"),
        ("x - mean(x, axis=1, keepdims=True)", "fortran.npy"),
        ("x[1:, ::-1] - x[:-1]", "x.npy"),
        ("x.T", "x.npy"),
        ("reshape(x.T, -1)[1:]", "x.npy"),
        ("concatenate([x, -x], axis=1) + 1", "x.npy"),
        ("repeat(x[::3, ::3], 2, axis=1)", "fortran.npy"),
        ("extract(x > 0, x)", "x.npy"),
    ],
)
def test_the_answer_comes_within_the_budget(folder, expression, file):
    peak = peak_of(folder, expression, file)
    x = np.load(folder / "x.npy")
    want = eval(expression, vars(np) | {"x": x, "mean": mean})
    assert np.array_equal(np.load(folder / "y.npy"), want)
    assert peak < 40 < x.nbytes / 2**20 / 2
    assert len(list(folder.iterdir())) == 4


def test_ten_times_the_data_takes_no_more_memory(folder):
    files = ("tenth.npy", "x.npy")
    small, large = (peak_of(folder, "x - mean(x, axis=0)", file, "4M") for file in files)
    assert large < small + 5  # huge pages come 2 MiB at a time; the data grows by 84 MiB


def test_growing_intermediates_reuse_their_memory(folder):
    steps = [f"_n{i + 1} = concatenate([_n{i}, _n0])" for i in range(60)]
    text = "; ".join(["_n60", "_n0 = x[:4] + 1", *steps])
    assert peak_of(folder, text, "tenth.npy", memory="1G") < 60  # the steps add up to 120 MB
    assert np.load(folder / "y.npy").shape == (4 * 61, COLS)
