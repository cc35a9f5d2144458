"""Runs each page of the manual from top to bottom, against an installed graphrun.

A page has a folder of its own, with the samples and the files that the examples name. Its blocks:

  sh, bash     run in bash, as the first task of a Slurm array whose srun is mpirun on this machine
  console      likewise, and the output must match, where "..." stands for anything
  csv          is saved as jobs.csv, before any other block is run
  python       runs, with a few arrays at hand
  xml          is saved as model.xml, and planned; a lone element is only parsed
  c            is saved as main.c, built and run; lone statements are only compiled
"""

import doctest
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from installing import LOCAL_RANKS, ROOT, find, install

import graphrun

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("*/README.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)
NOT_CODE = {"", "text", "csv", "json"}

# What builds, installs, tests or times the project is run by its own scripts.
UPKEEP = re.compile(r"^(scripts/|bench/|cmake |pip |pytest|tar xf graphrun-gpu)(.*\\\n)*.*", re.M)
SYNOPSIS = re.compile(r"^graphrun .* \[-.*", re.M)
SRUN = re.compile(r"^srun( --\S+)*", re.M)

PYTHON_START = """
import ml_dtypes, numpy, graphrun
a, b, red, nir, qa = (numpy.load(f"{name}.npy") for name in "a b red nir qa".split())
buffer = numpy.empty(red.shape, "float32")
"""
C_START = """
#include <graphrun.h>
graphrun_graph *graph; graphrun_plan *plan; graphrun_tensor output; graphrun_error error;
int64_t *shape; void *device_pointer, *stream;
void statements(void)
"""


def make_files(folder):
    shutil.copytree(ROOT / "samples", folder / "samples")
    shutil.copytree(ROOT / "samples/ndvi", folder, dirs_exist_ok=True)
    shutil.copy(folder / "model.xml", folder / "ndvi.xml")
    shutil.copy(ROOT / "samples/c/main.c", folder)
    anomaly = '<input name="x"/><output name="anomaly" expr="x - mean(x, axis=0)"/>'
    (folder / "anomaly.xml").write_text(f"<graph>{anomaly}</graph>")
    (folder / "jobs.csv").write_text("ndvi\nlisted.npy\n")
    red, nir = np.load(folder / "red.npy"), np.load(folder / "nir.npy")
    arrays = {
        "a.npy": red.astype("float32"),
        "b.npy": nir.astype("float32"),
        "weights.npy": red.astype(ml_dtypes.bfloat16),
        "stack.npy": np.stack([red, nir]),
        "frames.npy": np.zeros((1, 8, 8, 3), "uint8"),
        "data.npz": red.astype("float32"),
        "w.safetensors:fc.weight": nir.astype("float32"),
        "scan.h5:/exchange/data": red,
        "B4.TIF": red,
        "B5.TIF": nir,
        "QA.TIF": np.load(folder / "qa.npy"),
    }
    for scene in "ns":
        arrays |= {f"in/{scene}_B4.TIF": red, f"in/{scene}_B5.TIF": nir}
    for checkpoint in "base", "tuned":
        arrays[f"{checkpoint}/1.safetensors:bias"] = red.astype(ml_dtypes.bfloat16)
    for name, array in arrays.items():
        (folder / name.split(":")[0]).parent.mkdir(exist_ok=True)
        graphrun.evaluate("x", x=array, out=folder / name)
    for shard in folder.glob("*/1.safetensors"):
        index = {"weight_map": {"bias": shard.name}}
        shard.with_name("model.safetensors.index.json").write_text(json.dumps(index))


class Reader:
    """Someone who types in a page's examples."""

    def __init__(self, folder, prefix):
        self.folder, self.memo = folder, folder / ".folder"
        libraries = find(prefix, "libgraphrun.so").parent
        self.environment = (
            os.environ
            | LOCAL_RANKS
            | {
                "SLURM_ARRAY_TASK_ID": "0",
                "PATH": f"{prefix}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}",
                "CPATH": prefix / "include",
                "PKG_CONFIG_PATH": libraries / "pkgconfig",
                "LIBRARY_PATH": libraries,
                "LD_LIBRARY_PATH": libraries,
                "XDG_CACHE_HOME": prefix.parent,
            }
        )

    def type(self, script, may_fail=False):
        """What the script prints. A `cd` in it lasts."""
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", f"trap 'pwd > {self.memo}' EXIT\n{script}"],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        assert may_fail or done.returncode == 0, f"{script}\n{done.stdout}"
        self.folder = Path(self.memo.read_text().strip())
        return done.stdout

    def sh(self, text):
        for program in re.findall(r"^(?:scripts|bench)/\S+", text, re.M):
            assert os.access(ROOT / program, os.X_OK), program
        self.type(SRUN.sub("mpirun -n 2", SYNOPSIS.sub("", UPKEEP.sub("", text))))

    bash = sh

    def console(self, text):
        for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", text, re.M):
            printed = self.type(command, may_fail=shown.startswith("graphrun: "))
            assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed

    def python(self, text):
        (self.folder / "example.py").write_text(text)
        if "torch." in text:  # it needs a GPU
            self.type("python -m py_compile example.py")
        else:
            whole = "import graphrun" in text and "np.load" in text
            (self.folder / "example.py").write_text(text if whole else PYTHON_START + text)
            self.type("python example.py")

    def xml(self, text):
        if "<graph" in text:
            (self.folder / "model.xml").write_text(text)
            self.type(f"xmllint --noout --schema {ROOT}/packaging/graph.xsd model.xml")
            self.type("graphrun plan model.xml")
        else:
            graphrun.parse(f"<graph>{text}</graph>")

    def c(self, text):
        if "int main" in text:
            (self.folder / "main.c").write_text(text)
            self.type("cc -Wall -Werror main.c -o main -lgraphrun\n./main")
        else:
            (self.folder / "statements.c").write_text(f"{C_START}{{\n{text}}}")
            self.type("cc -Werror -fsyntax-only statements.c")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed"))


def examples(page):
    return [block for block in BLOCK.findall(page.read_text()) if block[0] not in NOT_CODE]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: str(page.relative_to(ROOT))
)
def test_the_examples_run(page, prefix, tmp_path):
    make_files(tmp_path)
    if jobs := dict(BLOCK.findall(page.read_text())).get("csv"):
        (tmp_path / "jobs.csv").write_text(jobs)
    reader = Reader(tmp_path, prefix)
    for language, text in examples(page):
        getattr(reader, language)(text)
