"""Makes and reads HDF5 files, with h5py and with graphrun."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

import graphrun
from support import evaluate, seeded

h5py = pytest.importorskip("h5py")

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
