"""Finding a batch's jobs, running them, and reporting them."""

import json
import os
import pty
import resource
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import safetensors.numpy

from batch_support import (
    ADD,
    COMMAND,
    assert_folder_holds,
    batch,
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


def double(pattern, output):
    return ["-e", "y = 2 * x", "-i", f"x={pattern}", "-o", f"y={output}"]


# ---- Patterns


@each("threads", [1, 2, 9])
def test_jobs_of_many_sizes_give_numpys_sums(threads):
    sums = make_pairs(150, lambda number: number % 50 * 37)
    done = run("batch", *ADD, "--threads", str(threads))
    assert done.stdout == "150 jobs: 150 done, 0 skipped, 0 failed\n"
    assert_folder_holds("out", sums)


def test_large_and_small_jobs_mix_within_a_budget():
    sums = make_pairs(24, lambda number: 1 << 20 if number % 5 == 2 else 100)
    run("batch", *ADD, "--threads", "4", "--memory", "16M")
    assert_folder_holds("out", sums)


def test_each_job_has_its_own_types_and_layout():
    arrays = {"f": X / 2, "i": X, "big": X.astype(">i4"), "t": X.reshape(2, 3).T, "s": X[1]}
    for name, array in arrays.items():
        save(f"in/{name}.npy", array)
    run("batch", *double("in/{id}.npy", "out/{id}.npy"), "--threads", "1")
    assert_folder_holds("out", {f"{name}.npy": 2 * array for name, array in arrays.items()})


def test_a_dry_run_lists_the_jobs_in_order_and_writes_nothing():
    make_pairs(11)
    os.remove("in/2_b.npy")
    lines = run("batch", *ADD, "--dry-run", status=1).stdout.splitlines()
    assert [line.split(":")[0] for line in lines] == [str(number) for number in range(11)]
    assert lines[1] == "1: a=in/1_a.npy b=in/1_b.npy -> c=out/1.npy"
    assert lines[2].endswith("(would fail)")
    assert not Path("out").exists()


def test_wildcards_in_folders_repeat_and_join():
    for scene in ("s1", "s 2"):
        save(f"{scene}/{scene}_qa.npy", X * len(scene))
        for band in ("1", "2"):
            save(f"{scene}/{scene}_B{band}.npy", X + int(band))
    save("s1/other_B1.npy", X)
    save("s3/s3_qa.npy", X)
    inputs = ["-i", "qa={scene}/{scene}_qa.npy", "-i", "x={scene}/{scene}_B{band}.npy"]
    output = ["-o", "y=out/{band}/{scene}.npy", "-p", "k={band}"]
    jobs = batch("-e", "y = k * x + qa", *inputs, *output, status=1)
    assert "nothing matches s3/s3_B{band}.npy" in jobs.pop("s3")["error"]
    assert jobs.keys() == {"s1/1", "s1/2", "s 2/1", "s 2/2"}
    want = {f"{b}/{s}.npy": b * (X + b) + X * len(s) for s in ("s1", "s 2") for b in (1, 2)}
    assert_folder_holds("out", want)


def test_patterns_that_share_no_wildcard_multiply():
    for name, value in {"a/1": 1, "a/2": 2, "b/10": 10, "b/20": 20, "fixed": 100}.items():
        save(f"{name}.npy", np.int32(value))
    inputs = ["-i", "a=a/{i}.npy", "-i", "b=b/{j}.npy", "-i", "c=fixed.npy"]
    run("batch", "-e", "y = a + b + c", *inputs, "-o", "y=out/{i}+{j}.npy")
    want = {f"{i}+{j}.npy": np.int32(i + j + 100) for i in (1, 2) for j in (10, 20)}
    assert_folder_holds("out", want)


def test_odd_names_stay_as_they_are_and_hidden_files_are_left_out():
    names = ["a{b}", "12:30", "tab\tline\n%41", "é 名", "-x", "[*]"]
    for name in [*names, "._mac"]:
        save(f"{{in}}/{name}.npy", X)
    line = double("{{in}}/{id}.npy", "out/{id}.npy")
    assert ran(*line) == set(names)
    assert_folder_holds("out", {f"{name}.npy": 2 * X for name in names})
    assert ran(*line) == set()


def test_the_first_wildcard_takes_what_it_can():
    save("in/LC08_L2_B4.npy", X)
    assert ran(*double("in/{scene}_{band}.npy", "out/{band}/{scene}.npy")) == {"LC08_L2/B4"}


@pytest.mark.parametrize(
    "pattern, output, message",
    [
        ("in/{id}.tif", "out/{id}.npy", "input 'x', 'in/{id}.tif': it matches no file"),
        ("in/{id}_a.npy", "out/all.npy", "jobs 0 and 1 would both write out/all.npy"),
        ("in/{id}_{s}.npy", "out/{id}.npy", "/b would both write out/"),
        ("in/{id}_a.npy", "new/{id}/../all.npy", "would both write"),
        ("in/{id}_a.npy", "out/all.npz", "would both write out/all.npz"),
        ("in/{id}_a.npy", "in/{id}_a.npy", "job 0 would write in/0_a.npy, which job 0 reads"),
        ("in/{id}_a.npy", "link/../link/{id}_a.npy", "which job 0 reads as 'x'"),
        ("in/{id}_a.npy", "out/{name}.npy", "no input and no column gives {name} a value"),
        ("in/{id_a.npy", "out/{id}.npy", "stray '{'"),
        ("in/{id}{s}.npy", "out/{id}{s}.npy", "where {id} ends and {s} starts"),
        ("in/{id}_a.npy", "out/{id}.xyz", "unknown file type"),
        ("in/{id}_a.npy", "/dev/stdout", "a batch writes files"),
    ],
)
def test_refused_before_anything_runs(pattern, output, message):
    make_pairs(2)
    os.symlink("in", "link")
    assert message in refusal(*double(pattern, output))


def test_a_job_may_not_write_another_jobs_input():
    save("d/a.npy", X)
    save("d/a_out.npy", X)
    message = refusal(*double("d/{id}.npy", "d/{id}_out.npy"))
    assert "job a would write d/a_out.npy, which job a_out reads" in message


def test_a_bad_option_or_graph_is_bad_usage():
    make_pairs(2)
    assert "the window" in refusal(*ADD, "--window", "1::::")
    assert "--random does not apply" in refusal(*ADD, "--random")
    assert "input 'b' has no data" in refusal(*ADD[:4])
    assert "sqr" in refusal("-e", "c = sqr(a) + b", *ADD[2:])


def test_a_hopeless_match_ends_quickly():
    save("in/" + "_" * 200 + ".npy", X)
    pattern = "in/" + "_".join(f"{{w{number}}}" for number in range(12)) + "x.npy"
    assert "too many ways" in refusal(*double(pattern, "out/{w0}.npy"))


# ---- Failures and reports


def test_a_failing_job_stops_no_other():
    for name, a in {"fine": X, "big": X + 2**30, "short": X, "lone": X, "odd": X[:4]}.items():
        save(f"in/{name}_a.npy", a)
        save(f"in/{name}_b.npy", X + 2**30)
    os.truncate("in/short_a.npy", 130)
    os.remove("in/lone_a.npy")
    save("out/big.npy", X)
    *failures, tally = run("batch", *ADD, status=1).stderr.splitlines()
    causes = {"big": "overflows", "lone": "No such file", "odd": "(4,)", "short": "too short"}
    for line, (name, cause) in zip(sorted(failures), causes.items(), strict=True):
        assert line.startswith(f"graphrun: job {name}: ") and cause in line
    assert tally == "graphrun: 5 jobs: 1 done, 0 skipped, 4 failed"
    assert_folder_holds("out", {"fine.npy": 2 * X + 2**30, "big.npy": X})


def test_json_has_a_line_for_each_job_with_summaries_of_outputs_without_files():
    save("in/a.npy", X)
    line = ["-e", "y = k * x; total = sum(x)", "-p", "k=2", "-i", "x=in/{id}.npy"]
    job = batch(*line, "-o", "y=out/{id}.npy")["a"]
    assert job.pop("summaries")["total"]["corners"] == [15]
    files = {"inputs": {"x": "in/a.npy"}, "outputs": {"y": "out/a.npy"}}
    assert job == {"id": "a", "status": "done", "params": {"k": 2}, "error": None} | files
    assert "a: total: range 15 to 15" in run("batch", *line).stdout


def test_an_output_without_a_file_is_not_computed():
    save("in/a.npy", X)
    line = ["-e", "bad = sum(x // 0); y = 2 * x", "-i", "x=in/{id}.npy", "-o", "y=out/{id}.npy"]
    run("batch", *line)
    assert_folder_holds("out", {"a.npy": 2 * X})


def test_a_terminal_shows_progress():
    for number in range(400):
        save(f"in/{number}.npy", np.float64(number))
    slow = "y = sum(sin(x + arange(40000000)))"
    ours, theirs = pty.openpty()
    line = [COMMAND, "batch", "-e", slow, "-i", "x=in/{id}.npy", "-o", "y=out/{id}.npy"]
    with subprocess.Popen([*line, "--threads", "1"], stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b" of 400 jobs" not in shown:
            shown += os.read(ours, 1000)
        process.terminate()
        assert process.wait() == 1
    assert b"left" in shown
    os.close(ours)


def test_few_descriptors_are_enough():
    sums = make_pairs(200)
    run("batch", *ADD, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)))
    assert_folder_holds("out", sums)


@each("numbers", [(0, 1, 2), (1, 2, 3)])
def test_shards_that_run_at_once_share_the_jobs(numbers):
    sums = make_pairs(31)
    line = [COMMAND, "batch", *ADD, "--json", "--shard"]
    shards = [subprocess.Popen([*line, f"{i}/3"], stdout=subprocess.PIPE) for i in numbers]
    assert sorted(len(shard.communicate()[0].splitlines()) for shard in shards) == [10, 10, 11]
    assert_folder_holds("out", sums)
    assert ran(*ADD) == set()
    assert "I/N" in refusal(*ADD, "--shard", "4/3")


# ---- Containers

BLEND = ["-e", "m = 0.25 * a + 0.75 * b", "-o", "m=merged.safetensors:{name}"]
BLEND += [word for x in "ab" for word in ("-i", f"{x}={x}/model.safetensors.index.json:{{name}}")]


def save_checkpoint(folder, tensors, shards):
    os.makedirs(folder, exist_ok=True)
    places = {name: f"part{i % shards}.safetensors" for i, name in enumerate(tensors)}
    for shard in set(places.values()):
        own = {name: tensor for name, tensor in tensors.items() if places[name] == shard}
        safetensors.numpy.save_file(own, f"{folder}/{shard}")
    Path(folder, "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))


def make_checkpoints():
    rng = np.random.default_rng(1)
    shapes = {f"layers.{i}.w": (i % 4 + 1, 50) for i in range(40)} | {"embed": (700, 900)}
    a, b = ({name: rng.random(shape, np.float32) for name, shape in shapes.items()} for _ in "ab")
    save_checkpoint("a", a, 3)
    save_checkpoint("b", b, 2)
    return a, b


def assert_blended(a, b):
    merged = safetensors.numpy.load_file("merged.safetensors")
    assert merged.keys() == a.keys() & b.keys()
    for name, tensor in merged.items():
        np.testing.assert_array_equal(tensor, 0.25 * a[name] + 0.75 * b[name], strict=True)


def test_two_sharded_checkpoints_blend_into_one_file_that_is_written_once():
    a, b = make_checkpoints()
    count_bytes = ["sh", "-c", '"$@"; grep wchar /proc/$$/io', "sh"]
    written = int(run("batch", *BLEND, before=count_bytes).stdout.split()[-1])
    assert_blended(a, b)
    assert 1 <= written / os.path.getsize("merged.safetensors") < 1.1
    assert ran(*BLEND) == set()


def test_a_missing_tensor_fails_alone_and_is_added_later():
    a, b = make_checkpoints()
    del b["layers.7.w"]
    save_checkpoint("b", b, 2)
    assert "has no tensor 'layers.7.w'" in batch(*BLEND, status=1)["layers.7.w"]["error"]
    assert_blended(a, b)
    assert ran(*BLEND, status=1) == set()


def test_a_changed_shard_redoes_only_its_tensors():
    a, b = make_checkpoints()
    run("batch", *BLEND)
    changed = {name: -t for name, t in safetensors.numpy.load_file("a/part1.safetensors").items()}
    safetensors.numpy.save_file(changed, "a/part1.safetensors")
    assert ran(*BLEND) == changed.keys()
    assert_blended(a | changed, b)
    assert ran(*BLEND) == set()


def test_a_shard_behind_an_index_is_an_input():
    make_checkpoints()
    line = [word.replace("merged", "a/part0") for word in BLEND]
    assert "would write a/part0.safetensors" in refusal(*line)


def test_the_files_behind_an_hdf5_dataset_are_inputs():
    with h5py.File("frames.h5", "w") as file:
        file["y"] = X
    X.tofile("frames.raw")
    layout = h5py.VirtualLayout(X.shape, X.dtype)
    layout[:] = h5py.VirtualSource("frames.h5", "y", X.shape)
    with h5py.File("scan.h5", "w") as file:
        file["plain"] = X
        file["link"] = h5py.ExternalLink("frames.h5", "y")
        file.create_virtual_dataset("virtual", layout)
        file.create_dataset("stored", X.shape, X.dtype, external=[("frames.raw", 0, X.nbytes)])
    for name, part in [("link", "frames.h5"), ("virtual", "frames.h5"), ("stored", "frames.raw")]:
        assert f"would write {part}" in refusal(*double(f"scan.h5:{name}", part))
    assert "would write frames.h5" in refusal(*double("scan.h5:{name}", "frames.h5:{name}"))
    assert ran(*double("scan.h5:plain", "frames.raw")) == {"1"}


def read_container(path):
    if path.endswith(".h5"):
        with h5py.File(path) as file:
            return {name: file[name][()] for name in file}
    return dict(np.load(path)) if path.endswith(".npz") else safetensors.numpy.load_file(path)


@each("container", ["all.npz", "all.h5", "all.safetensors"])
def test_a_fault_leaves_no_rubbish_in_a_shared_container(container):
    for name, x in {"a": X, "b": X + 2**30, "c": X[:3]}.items():
        save(f"in/{name}.npy", x)
    run("-e", "b = x", "-i", "x=in/a.npy", "-o", f"b={container}")
    line = ["-e", "y = 2 * x; odd = extract(x % 2 == 1, x)", "-i", "x=in/{id}.npy"]
    line += ["-o", f"y={container}:{{id}}", "-o", "odd=out/{id}.npy"]
    assert states(*line, status=1) == {"a": "done", "b": "failed", "c": "done"}
    found = {name: array.tolist() for name, array in read_container(container).items()}
    assert found == {"a": [0, 2, 4, 6, 8, 10], "b": X.tolist(), "c": [0, 2, 4]}
    assert_folder_holds("out", {"a.npy": X[1::2], "c.npy": X[1:2]})


def test_wildcards_in_both_parts_and_a_damaged_container():
    for scan in ("s1", "s2"):
        with h5py.File(f"{scan}.h5", "w") as file:
            file["entry/a/data"], file["entry/b/data"], file["entry/a/dark"] = X, -X, X
    Path("s3.h5").write_text("not a container")
    line = double("{scan}.h5:/entry/{n}/data", "out/{scan}.npz:{n}")
    jobs = batch(*line, "--shard", "0/2", status=1) | batch(*line, "--shard", "1/2")
    assert "s3.h5" in jobs.pop("s3")["error"]
    assert jobs.keys() == {"s1/a", "s1/b", "s2/a", "s2/b"}
    for scan in ("s1", "s2"):
        assert read_container(f"out/{scan}.npz")["b"].tolist() == (-2 * X).tolist()
    assert "it matches no tensor" in refusal(*double("s1.h5:/exit/{n}", "out/{n}.npy"))


def test_a_tensors_name_cannot_lead_an_output_elsewhere():
    safetensors.numpy.save_file({"../escaped": X, "deep/fine": X}, "w.safetensors")
    jobs = batch(*double("w.safetensors:{name}", "out/{name}.npy"), status=1)
    assert "out of its folder" in jobs["../escaped"]["error"]
    assert contents(".").keys() == {"w.safetensors", "out/deep/fine.npy"}


def test_a_colon_in_a_files_name_cannot_lead_an_output_into_a_container():
    save("in/a.npz:b.npy", X)
    save("in/10:30.npy", X)
    jobs = batch(*double("in/{id}.npy", "out/{id}.npy"), status=1)
    assert "the colon" in jobs["a.npz:b"]["error"]
    assert_folder_holds("out", {"10:30.npy": 2 * X})


def test_a_tensor_that_its_container_cannot_hold_fails_alone():
    for number in range(9):
        save(f"in/{number}.npy", X + 1j if number in (0, 5) else X)
    jobs = batch(*double("in/{id}.npy", "all.safetensors:{id}"), status=1)
    assert [name for name, job in jobs.items() if job["error"]] == ["0", "5"]
    assert "complex128" in jobs["5"]["error"]
    assert read_container("all.safetensors").keys() == set("1234678")


def test_extracts_share_a_container():
    for length in (0, 3, 6):
        save(f"in/{length}.npy", X[:length])
    run("batch", "-e", "y = extract(x > 1, x)", "-i", "x=in/{n}.npy", "-o", "y=all.safetensors:{n}")
    found = {name: array.tolist() for name, array in read_container("all.safetensors").items()}
    assert found == {"0": [], "3": [2], "6": [2, 3, 4, 5]}


def test_rasters_run_side_by_side_and_resume():
    for number in range(12):
        save(f"in/{number}.npy", X.reshape(2, 3) + number)
    line = [*double("in/{id}.npy", "tif/{id}.tif"), "--compress", "deflate", "--threads", "4"]
    assert [len(ran(*line)), len(ran(*line))] == [12, 0]
    run("batch", *double("tif/{id}.tif", "out/{id}.npy"), "--threads", "4")
    assert_folder_holds("out", {f"{n}.npy": 4 * (X.reshape(2, 3) + n) for n in range(12)})
