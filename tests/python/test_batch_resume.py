"""What a second run of a batch skips, and what a killed one leaves."""

import fcntl
import json
import os
import signal
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import pytest

import graphrun
from batch_support import (
    ADD,
    COMMAND,
    RECORDS,
    assert_folder_holds,
    contents,
    in_scratch_folder,  # noqa: F401
    make_pairs,
    ran,
    refusal,
    run,
    save,
    states,
)
from support import each

X = np.arange(6, dtype=np.int32)
ALL = {"0", "1", "2"}


def gdal():
    return pytest.importorskip("gdal_support")


def touch(path):
    os.utime(path, ns=(0, os.stat(path).st_mtime_ns + 1))


def keeping_its_time(change):
    def changed(path):
        time = os.stat(path).st_mtime_ns
        change(path)
        os.utime(path, ns=(0, time))

    return changed


def lengthen(path):
    os.truncate(path, os.path.getsize(path) + 1)


def replace(path):
    Path("copy").write_bytes(Path(path).read_bytes())
    os.rename("copy", path)


@each("path", ["in/1_b.npy", "out/1.npy"])
@pytest.mark.parametrize("change", [touch, keeping_its_time(lengthen), keeping_its_time(replace)])
def test_only_the_job_whose_file_changed_is_redone(path, change):
    sums = make_pairs(3)
    assert ran(*ADD) == ALL
    change(path)
    assert states(*ADD, "--dry-run") == {"0": "skipped", "1": "pending", "2": "skipped"}
    assert states(*ADD) == {"0": "skipped", "1": "done", "2": "skipped"}
    assert_folder_holds("out", sums)


def test_whatever_affects_results_redoes_the_jobs_and_nothing_else_does():
    make_pairs(3)
    line = ["-e", "c = k * a + b", *ADD[2:], "-p", "k=1"]
    assert ran(*line) == ALL
    assert ran(*line, "--threads", "1", "--memory", "50M", "--compile", "off") == set()
    changes = [["--force"], ["--window", "1:"], ["--overflow", "wrap"], ["--nodata", "a=0"]]
    changes += [["--compress", "none"], ["--backend", "cpu"], ["-e", "d = a"]]
    others = [[*line[:-1], "k=2"], ["-e", "c = k * a - b", *line[2:]]]
    others += [[word.replace("_b.npy", "_a.npy") for word in line]]
    for other in [line + change for change in changes] + others:
        run("batch", *line)
        assert ran(*other) == ALL, other
    assert ran(*line) == ALL


def test_a_graph_file_counts_by_what_it_says():
    make_pairs(3)
    graph = '<graph><input name="a"/><input name="b"/><param name="k" value="{}"/>{}'
    graph += '<output name="c" expr="k * a + b"/></graph>'
    for value, comment, redone in [(1, "", ALL), (1, "<!-- why -->", set()), (2, "", ALL)]:
        Path("model.xml").write_text(graph.format(value, comment))
        assert ran("model.xml", *ADD[2:]) == redone


def test_an_openvino_model_counts_by_its_files():
    sample = Path(__file__).parents[2] / "samples/openvino"
    for name in ("model.xml", "model.bin"):
        Path(name).write_bytes((sample / name).read_bytes())
    plan = json.loads(run("plan", "model.xml", "--json").stdout)
    (source,), output = plan["inputs"], plan["outputs"][0]
    save("in/a.npy", np.ones(source["shape"], source["dtype"]))
    line = ["model.xml", "-i", source["name"] + "=in/{id}.npy", "-o", output["name"] + "={id}.npy"]
    assert [ran(*line), ran(*line)] == [{"a"}, set()]
    touch("model.bin")
    assert ran(*line) == {"a"}


def test_the_files_behind_an_input_count_too():
    with h5py.File("frames.h5", "w") as file:
        file["data"] = X
    layout = h5py.VirtualLayout(X.shape, X.dtype)
    layout[:] = h5py.VirtualSource("frames.h5", "data", X.shape)
    with h5py.File("scan_link.h5", "w") as link, h5py.File("scan_virtual.h5", "w") as virtual:
        link["x"] = h5py.ExternalLink("frames.h5", "data")
        virtual.create_virtual_dataset("x", layout)
    run("-e", "y = reshape(x, (2, 3))", "-i", "x=frames.h5", "-o", "y=band.tif")
    Path("scan_vrt.vrt").write_text(
        '<VRTDataset rasterXSize="3" rasterYSize="2"><VRTRasterBand dataType="Int32" band="1">'
        '<SimpleSource><SourceFilename relativeToVRT="1">band.tif</SourceFilename></SimpleSource>'
        "</VRTRasterBand></VRTDataset>"
    )
    line = ["-e", "y = x", "-i", "x=scan_{id}.{type}", "-o", "y=out/{id}_{type}.npy"]
    assert len(ran(*line)) == 3
    touch("frames.h5")
    assert ran(*line) == {"link/h5", "virtual/h5"}
    touch("band.tif")
    assert ran(*line) == {"vrt/vrt"}


def test_a_sidecar_that_appears_redoes_its_raster():
    save("x.npy", X.reshape(2, 3))
    run("-e", "y = x", "-i", "x=x.npy", "-o", "y=a.tif")
    line = ["-e", "y = float32(x)", "-i", "x={id}.tif", "-o", "y=out/{id}.npy"]
    assert [ran(*line), ran(*line)] == [{"a"}, set()]
    Path("a.tif.aux.xml").write_text(
        '<PAMDataset><PAMRasterBand band="1"><NoDataValue>5</NoDataValue></PAMRasterBand>'
        "</PAMDataset>"
    )
    assert [ran(*line), ran(*line)] == [{"a"}, set()]
    assert np.isnan(np.load("out/a.npy")[1, 2])


@each("source", ["a.nc", 'NETCDF:"a.nc":Band1'])
def test_a_sidecar_that_appears_beside_a_source_redoes_its_vrt(source):
    gdal().write("a.nc", X.reshape(2, 3))
    Path("a.vrt").write_text(
        '<VRTDataset rasterXSize="3" rasterYSize="2"><VRTRasterBand dataType="Int32" band="1">'
        f"<SimpleSource><SourceFilename>{source}</SourceFilename></SimpleSource>"
        "</VRTRasterBand></VRTDataset>"
    )
    line = ["-e", "y = x", "-i", "x={id}.vrt", "-o", "y=out/{id}.npy"]
    assert [ran(*line), ran(*line)] == [{"a"}, set()]
    Path("a.nc.aux.xml").write_text("<PAMDataset/>")
    assert [ran(*line), ran(*line)] == [{"a"}, set()]


@pytest.mark.parametrize(
    "raster, world",
    [("a.png", "a.pgw"), ("a.TIF", "a.TFW"), ("a.tif", "a.tifw"), ("a.tif", "a.wld")],
)
def test_a_world_file_that_appears_redoes_its_raster(raster, world):
    save("x.npy", X.reshape(2, 3))
    run("-e", "y = uint8(x)", "-i", "x=x.npy", "-o", f"y={raster}")
    line = ["-e", "y = x", "-i", "x={id}" + raster[1:], "-o", "y=out/{id}.tif"]
    assert [ran(*line), ran(*line)] == [{"a"}, set()]
    Path(world).write_text("2\n0\n0\n-2\n11\n19\n")
    assert [ran(*line), ran(*line)] == [{"a"}, set()]
    assert gdal().info("out/a.tif")["geoTransform"] == [10, 2, 0, 20, 0, -2]


def test_an_output_that_lost_its_sidecar_is_redone():
    gdal().write("a.tif", X.reshape(2, 3), "-a_ullr 0 2 3 0 -a_srs EPSG:4326")
    Path("a.tif.aux.xml").write_text(f"<PAMDataset><SRS>{gdal().ROTATED_POLE}</SRS></PAMDataset>")
    line = ["-e", "y = x", "-i", "x={id}.tif", "-o", "y=out/{id}.tif"]
    assert [ran(*line), ran(*line)] == [{"a"}, set()]
    whole = contents("out")
    os.remove("out/a.tif.aux.xml")
    assert [ran(*line), ran(*line)] == [{"a"}, set()]
    assert contents("out") == whole


@each("name", ["{id}.zarr", "{id}.zarr/.zarray"])
def test_the_chunks_in_a_folder_count(name):
    Path("a.zarr").mkdir()
    layout = {"shape": [2, 3], "chunks": [1, 3], "dtype": "<i4", "order": "C", "zarr_format": 2}
    layout |= {"compressor": None, "filters": None, "fill_value": None}
    Path("a.zarr/.zarray").write_text(json.dumps(layout))
    line = ["-e", "y = x", "-i", f"x={name}", "-o", "y=out/{id}.npy"]
    X[:3].tofile("a.zarr/0.0")
    shown = subprocess.run([COMMAND, "show", name.format(id="a")], capture_output=True, text=True)
    if "unknown file type" in shown.stderr:
        pytest.skip("this GDAL opens a store only by its folder")
    for row in (X[3:], -X[3:]):
        row.tofile("a.zarr/1.0")
        assert [ran(*line), ran(*line)] == [{"a"}, set()]
        assert_folder_holds("out", {"a.npy": np.stack([X[:3], row])})


def test_outputs_beside_their_inputs_make_no_new_jobs():
    save("d/a.npy", X)
    line = ["-e", "y = -x", "-i", "x=d/{id}.npy", "-o", "y=d/{id}_out.npy"]
    assert states(*line) == {"a": "done"}
    save("d/b.npy", X)
    assert states(*line) == {"a": "skipped", "b": "done"}
    assert states(*line, "--force") == {"a": "done", "b": "done"}


def test_what_an_earlier_batch_made_from_other_files_is_an_input():
    save("raw/1.npy", X)
    save("raw/10.npy", -X)
    run("batch", "-e", "y = x", "-i", "x=raw/{id}.npy", "-o", "y=d/{id}.npy")
    message = refusal("-e", "y = x", "-i", "x=d/{id}.npy", "-o", "y=d/{id}0.npy")
    assert "job 1 would write d/10.npy, which job 10 reads" in message


# ---- The records


def record_of_format_1(release):
    files = []
    for path in ("out/0.npy", "in/0_a.npy", "in/0_b.npy"):
        os.utime(path, ns=(0, 1700000000_000000042))
        files.append(f"148 1700000000.000000042 {os.stat(path).st_ino} {path}")
    return "\t".join(["1", release, "7d75398e1562eb66", "1", *files, "end\n"])


def test_a_record_of_format_1_is_read_and_written():
    make_pairs(1)
    save("out/0.npy", np.zeros(5, np.float32))
    records, line = Path("out", RECORDS), record_of_format_1(graphrun.__version__)
    records.write_text("2\tof a later format\n" + line)
    assert states(*ADD) == {"0": "skipped"}

    records.write_text(record_of_format_1("0.0.1"))
    assert states(*ADD) == {"0": "done"}
    written, fields = records.read_text().splitlines(True)[1].split("\t"), line.split("\t")
    assert written[:4] + written[5:] == fields[:4] + fields[5:]


def test_damaged_records_cost_only_their_jobs():
    sums = make_pairs(3)
    run("batch", *ADD, "--threads", "1")
    records = Path("out", RECORDS)
    whole = records.read_bytes()
    for cut in (1, 5, 50):
        records.write_bytes(b"\xff\0 junk\n1\t\tend\n1\tend\n" + whole[:-cut] + b"%" * (cut == 50))
        assert ran(*ADD) == {"2"}
        assert ran(*ADD) == set()
    assert_folder_holds("out", sums)


def test_records_do_not_pile_up(in_memory):
    make_pairs(20)
    for _ in range(12):
        run("batch", *ADD, "--force")
    assert len(Path("out", RECORDS).read_text().splitlines()) <= 3 * 20
    assert ran(*ADD) == set()


# ---- Kills


@pytest.fixture
def in_memory(monkeypatch):
    """For thousands of files: a busy disk takes minutes to sync and delete them."""
    with TemporaryDirectory(dir="/dev/shm") as folder:
        monkeypatch.chdir(folder)
        yield


def stop_midway(line, how):
    """Signals the batch as soon as it has reported a job that it has run."""
    with subprocess.Popen([COMMAND, "batch", "--json", *line], stdout=subprocess.PIPE) as process:
        next((text for text in process.stdout if b'"done"' in text), None)
        process.send_signal(how)
        process.stdout.read()
    return process.returncode


@each("how", [signal.SIGKILL, signal.SIGTERM])
def test_stopping_and_resuming_ends_as_one_clean_run(how, in_memory):
    make_pairs(1500)
    line = ["-e", "d = a * b", *ADD, "-o", "d=out/{id}_d.npy"]
    run("batch", *[word.replace("out/", "clean/") for word in line])
    clean, stops = contents("clean"), 0
    while stop_midway(line, how):
        stops += 1
        assert contents("out").items() <= clean.items()
    assert stops > 0
    assert contents("out") == clean


def test_a_kill_while_replacing_leaves_old_files_or_new(in_memory):
    make_pairs(1200)
    line = ["-e", "c = a - b", *ADD[2:]]
    run("batch", *line)
    new = contents("out")
    run("batch", *ADD)
    old = contents("out")
    while stop_midway(line, signal.SIGKILL):
        found = contents("out")
        assert all(found[name] in (old[name], new[name]) for name in new)
    assert contents("out") == new


def test_drafts_of_dead_runs_are_cleared_and_others_are_left():
    make_pairs(3)
    os.mkdir("out")
    tag = "14d36ae4df390978"  # of 1.npy
    dead, live = (f".graphrun-{tag}-{number:016x}" for number in (1, 2))
    others = [f".graphrun-{1:016x}-{1:016x}", ".graphrun-notes", live]
    for name in [dead, *others]:
        Path("out", name).write_text("half")
    run("batch", *ADD, "--dry-run")
    run("batch", *ADD, "--shard", "0/2")
    assert dead in os.listdir("out")
    with open(f"out/{live}") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        run("batch", *ADD)
    assert contents("out").keys() == {"0.npy", "1.npy", "2.npy", *others}
