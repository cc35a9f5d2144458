"""Runs `graphrun batch`, and makes and reads its folders."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

from command_line import COMMAND

RECORDS = ".graphrun-records"

ADD = ["-e", "c = a + b", "-i", "a=in/{id}_a.npy", "-i", "b=in/{id}_b.npy", "-o", "c=out/{id}.npy"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, status=0, before=(), **options):
    done = subprocess.run(
        [*before, COMMAND, *arguments], capture_output=True, text=True, timeout=300, **options
    )
    assert done.returncode == status, done.stderr
    return done


def batch(*arguments, **options):
    """The line of JSON of each job, by id."""
    lines = run("batch", "--json", *arguments, **options).stdout.splitlines()
    jobs = {job["id"]: job for job in map(json.loads, lines)}
    assert len(jobs) == len(lines)
    return jobs


def states(*arguments, **options):
    return {name: job["status"] for name, job in batch(*arguments, **options).items()}


def ran(*arguments, **options):
    return {name for name, state in states(*arguments, **options).items() if state == "done"}


def refusal(*arguments, status=2):
    """The message of a batch that must leave everything as it was."""
    before = contents(".", hidden=True)
    message = run("batch", *arguments, status=status).stderr
    assert contents(".", hidden=True) == before
    return message


def save(path, array):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.save(path, array)


def make_pairs(count, size=lambda number: 5):
    """Makes the inputs of ADD, and gives what each output must hold."""
    rng, sums = np.random.default_rng(count), {}
    for number in range(count):
        a, b = rng.random((2, size(number)), np.float32)
        save(f"in/{number}_a.npy", a)
        save(f"in/{number}_b.npy", b)
        sums[f"{number}.npy"] = a + b
    return sums


def contents(folder, hidden=False):
    """Without the records, unless `hidden`; drafts always show."""
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_file() and (hidden or path.name != RECORDS)
    }


def assert_folder_holds(folder, arrays):
    assert contents(folder).keys() == arrays.keys()
    for name, array in arrays.items():
        np.testing.assert_array_equal(np.load(Path(folder, name)), array, strict=True)
