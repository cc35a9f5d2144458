"""Lists of jobs, as spreadsheets save them and people type them."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from batch_support import (
    assert_folder_holds,
    batch,
    in_scratch_folder,  # noqa: F401
    refusal,
    run,
    save,
    states,
)
from command_line import COMMAND

X = np.arange(4.0)
LIST = ["-e", "y = gain * x", "-p", "gain=3", "--jobs", "jobs.csv"]
CLEAN = "x,y,gain\nin/a.npy,out/a.npy,0.5\nin/été.npy,out/été.npy,-2\n"
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture(autouse=True)
def inputs(in_scratch_folder):  # noqa: F811
    probe = subprocess.run([COMMAND, "batch", *LIST], capture_output=True, text=True)
    if "install libcsv" in probe.stderr:
        pytest.skip(probe.stderr)
    save("in/a.npy", X)
    save("in/été.npy", X + 1)


def write_list(text):
    Path("jobs.csv").write_bytes(text.encode() if isinstance(text, str) else text)


FORMS = {
    "clean": CLEAN,
    "no last newline": CLEAN.rstrip(),
    "Excel": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "Unicode text": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "decimal commas": SEMICOLONS.replace("0.5", "0,500"),
    "a quoted decimal comma": CLEAN.replace("0.5", '"0,5"'),
    "a line that names the separator": "sep=;\n" + SEMICOLONS,
    "all quoted": "\ufeff"
    + "".join('"' + row.replace(",", '","') + '"\n' for row in CLEAN.split()),
    "a title": '"Gains for ""March"", 2nd try",,\n,,\n' + CLEAN,
    "empty rows and columns": "".join(f",{row},,\n\n,,,\n" for row in CLEAN.split()),
    "spaces and capitals": CLEAN.replace("x,y,gain", "X,Y,Gain").replace(",", " , "),
    "pandas' index": "".join(f"{i or ''},{row}\n" for i, row in enumerate(CLEAN.split())),
    "notes": CLEAN.replace("gain", "gain,# why").replace("0.5", '0.5,"a,\n""b"""') + "# end\n",
    "comments with commas": CLEAN + "# hazy, so left out\n# in/a.npy,out/b.npy,1\n## a, b, c, d\n",
    "numbered in an ignored column": "".join(
        f"#{i},{row}\n" for i, row in enumerate(CLEAN.split())
    ),
    "remarks": CLEAN.replace("gain", "gain,Remarks,Year").replace("0.5", "0.5,hazy,2024"),
    "joined lists": CLEAN.replace("0.5\n", "0.5\nx,y,gain\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_outputs(form):
    write_list(FORMS[form])
    run("batch", *LIST)
    assert_folder_holds("out", {"a.npy": X / 2, "été.npy": -2 * (X + 1)})


@pytest.mark.parametrize(
    "text, message",
    [
        (CLEAN.encode("cp1252"), "jobs.csv:3: the text is not UTF-8"),
        (CLEAN.encode("utf-16-le").replace(b"\xe9", b"e"), "jobs.csv:1: this is not text"),
        (b"PK\3\4", "is a workbook"),
        (CLEAN.replace("gain", "gian"), "jobs.csv:1: the column 'gian' is no input"),
        (CLEAN.replace("gain", "X"), "two columns are named 'x'"),
        (CLEAN.split("\n", 1)[1], "the first row must name those"),
        (CLEAN.replace("0.5", "0,5"), "jobs.csv:2: the row has 4 cells, but the header has 3"),
        (CLEAN.replace("0.5", '"1,250"'), "jobs.csv:2: the comma in gain=1,250 could be"),
        (SEMICOLONS.replace("0.5", "1.250"), "jobs.csv:2: the point in gain=1.250 could be"),
        (CLEAN.replace("0.5", "1.250").replace("-2", '"0,5"'), "the point on line 2"),
        (CLEAN.replace("gain", "Factor"), "jobs.csv:2: the column 'Factor' is no input"),
        (CLEAN.replace("x,y", "x,Result"), "jobs.csv:2: the column 'Result' is no input"),
        (CLEAN.replace("-2", "50%").replace("\n", "\r\n"), "jobs.csv:3: the value '50%'"),
        (CLEAN.replace("in/a", '"in/a'), "jobs.csv:2: a quotation mark is never closed"),
        (CLEAN.replace("in/a", 'in/"a'), "jobs.csv:2: a cell with a quotation mark"),
        (CLEAN.replace("out/été", "./out/a"), "jobs line 2 and line 3 would both write"),
        (CLEAN.replace("out/a", "in/été"), "which job line 3 reads"),
        (CLEAN.replace("in/a", "#in/a"), "jobs.csv:2: '#in/a.npy' may start a job or a comment"),
        ("x,y\n", "lists no jobs"),
        ("", "lists no jobs"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(text, message):
    write_list(text)
    assert message in refusal(*LIST)


def test_an_empty_cell_takes_the_options_value_or_fails_its_job():
    write_list("id,x,y,gain\none,in/a.npy,out/1.npy\ntwo,,out/2.npy,1\n,in/a.npy,,1\n")
    jobs = batch(*LIST, status=1)
    assert jobs["two"]["error"] == "input 'x': its cell is empty"
    assert jobs["line 4"]["error"] == "output 'y': its cell is empty"
    assert_folder_holds("out", {"1.npy": 3 * X})


def test_columns_fill_wildcards_and_patterns_find_the_rest():
    for name in ("a/1", "a/2", "b/1", "unlisted/1"):
        save(f"scenes/{name}.npy", X)
    write_list("scene,gain\na,2\nb,5\nc,1\n")
    patterns = ["-i", "x=scenes/{scene}/{band}.npy", "-o", "y=out/{scene}{band}_{gain}.npy"]
    jobs = states(*LIST, *patterns, status=1)
    assert jobs == {"line 2/1": "done", "line 2/2": "done", "line 3/1": "done", "line 4": "failed"}
    assert_folder_holds("out", {"a1_2.npy": 2 * X, "a2_2.npy": 2 * X, "b1_5.npy": 5 * X})


def test_a_long_list_may_come_through_a_pipe():
    rows = "".join(f"é{number},in/a.npy,out/{number}.npy,{number}\n" for number in range(3000))
    jobs = batch(*LIST[:-1], "/dev/stdin", "--dry-run", input="id,x,y,gain\n" + rows)
    assert [job["params"]["gain"] for job in jobs.values()] == list(range(3000))
    assert list(jobs) == [f"é{number}" for number in range(3000)]
