"""Runs and batches under mpirun, with every rank on this machine."""

import json
import os
import shutil
import signal
import subprocess
import time
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from batch_support import (
    ADD,
    assert_folder_holds,
    contents,
    in_scratch_folder,  # noqa: F401
    make_pairs,
    ran,
    run,
    save,
)
from command_line import COMMAND
from support import each

# Open MPI 5 ignores these variables, but would not start with the same as options.
MPIRUN = ["env", "OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_orte_execute_quiet=1"]
MPIRUN += ["mpirun", "--allow-run-as-root", "--oversubscribe", "--host", "localhost:3"]
MPIRUN += ["--mca", "odls_base_sigkill_timeout", "0", "--mca", "mpi_yield_when_idle", "1"]
RANKS = [*MPIRUN, "-n", "3"]


@cache
def has_mpi():
    done = subprocess.run([COMMAND, "-e", "1"], env={"PMI_SIZE": "2"}, capture_output=True)
    return shutil.which("mpirun") is not None and b"this build has no MPI" not in done.stderr


needs_mpi = pytest.mark.skipif("not has_mpi()", reason="it needs mpirun, and a build with MPI")


def printed(*line, launch=RANKS, status=0):
    """The output and the errors. They go past mpirun, whose version 5 adds lines and loses some."""
    streams = Path("output"), Path("errors")
    for stream in streams:
        stream.write_text("")
    run(*line, before=[*launch, "sh", "-c", 'exec "$@" >>output 2>>errors', "sh"], status=status)
    return [stream.read_text() for stream in streams]


@each("variable", ["PMI_SIZE", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE"])
def test_a_launch_that_cannot_be_joined_is_refused(variable):
    sums = make_pairs(2)
    for line in (["batch", *ADD], ["-e", "y = 1", "-o", "y=y.npy"]):
        assert "one of 4 processes" in run(*line, status=2, env={variable: "4"}).stderr
    assert os.listdir() == ["in"]
    run("batch", *ADD, "--no-mpi", "--shard", "0/2", env={variable: "4"})
    run("batch", *ADD, env={variable: "1", "SLURM_NTASKS": "4"})
    assert_folder_holds("out", sums)


@needs_mpi
def test_ranks_with_different_commands_are_refused():
    launch = [*MPIRUN, "-n", "2", "sh", "-c", 'exec "$@" -e "y = $PMIX_RANK"', "sh"]
    done = run("-o", "y=y.npy", before=launch, status=2)
    assert "different work" in done.stderr
    assert not os.listdir()


# ---- One graph

OUTPUTS = {
    "plain": "sin(x) * 3",
    "total": "sum(x)",
    "centred": "x - mean(x, axis=0)",
    "rows": "max(abs(x - mean(x)), axis=1)",
    "joined": "concatenate([exp(sin(x)), x[:5]]).T",
    "picked": "take(exp(sin(cos(x))), arange(1500)[::-7], axis=0)",
    "large": "extract(x > 3, x)",
    "never": "any(x > 9)",
    "nothing": "x[:0]",
}


@needs_mpi
@pytest.mark.parametrize("options", [[], ["--memory", "4M", "--threads", "2"]], ids=str)
def test_three_ranks_give_the_bits_of_one_process(options):
    x = np.random.default_rng(7).normal(size=(1501, 1203)).astype(np.float32)
    save("x.npy", x)
    line = ["-i", "x=x.npy", "-e", "summarised = x * x; dropped = x", "-o", "dropped=/dev/null"]
    line += [word for name, text in OUTPUTS.items() for word in ("-e", f"{name} = {text}")]
    line += ["-e", "bare = -x", "--json", *options]
    reports = []
    for folder, launch in (("single", []), ("three", RANKS)):
        save(f"{folder}/plain.npy", x[:2])
        files = [word for name in OUTPUTS for word in ("-o", f"{name}={folder}/{name}.npy")]
        output, _ = printed(*line, *files, "-o", f"bare={folder}/bare.raw", launch=launch)
        reports.append(output.replace(folder, ""))
    assert contents("three") == contents("single")
    assert reports[0] == reports[1]
    np.testing.assert_allclose(np.load("three/centred.npy"), x - x.mean(0), atol=1e-5)
    np.testing.assert_array_equal(np.load("three/large.npy"), x[x > 3])


@needs_mpi
def test_ranks_share_a_device():
    backends = json.loads(run("devices", "--json").stdout)["backends"]
    if not any(backend["present"] for backend in backends if backend["name"] == "opencl"):
        pytest.skip("no OpenCL device")
    x = np.random.default_rng(3).integers(0, 1000, (2000, 1500))
    save("x.npy", x)
    line = ["-e", "y = x - max(x, axis=0)", "-i", "x=x.npy", "-o", "y=y.npy"]
    run(*line, "--backend", "opencl", before=RANKS)
    np.testing.assert_array_equal(np.load("y.npy"), x - x.max(0))


@needs_mpi
def test_each_rank_does_a_share():
    save("x.npy", np.zeros(6 << 20, np.float32))
    count_bytes = ["sh", "-c", '"$@"; grep wchar /proc/$$/io', "sh"]
    done = run(
        "-q", "-e", "y = x + 1", "-i", "x=x.npy", "-o", "y=y.npy", before=RANKS + count_bytes
    )
    written = [int(word) for word in done.stdout.split()[1::2]]
    assert len(written) == 3 and all(6 << 20 < size < 11 << 20 for size in written)


@needs_mpi
def test_ranks_report_the_lowest_fault_once_and_leave_the_old_output():
    x = np.zeros(3 << 20, np.int32)
    x[[1500000, 3000000]] = 2**30
    save("x.npy", x)
    save("out/y.npy", x[:3])
    line = ["-e", "y = 2 * x", "-i", "x=x.npy", "-o", "y=out/y.npy"]
    _, message = printed(*line, status=1)
    assert message == run(*line, status=1).stderr and "[1500000]" in message
    assert_folder_holds("out", {"y.npy": x[:3]})


@needs_mpi
def test_one_ranks_failure_fails_them_all():
    save("0/x.npy", np.ones(5))
    os.mkdir("1")
    launch = [*MPIRUN, "-n", "2", "sh", "-c", 'cd "$PMIX_RANK"; exec "$@"', "sh"]
    line = ["-e", "y = x", "-i", "x=x.npy", "-o", "y=y.npy"]
    assert run(*line, before=launch, status=1).stderr.startswith("graphrun: rank 1: input 'x'")
    save("1/x.npy", np.ones(5))
    assert "all ranks share" in run(*line, before=launch, status=1).stderr
    assert contents(".").keys() == {"0/x.npy", "1/x.npy"}


@needs_mpi
def test_ranks_refuse_an_output_that_they_cannot_share():
    done = run("-e", "y = arange(5)", "-o", "y=y.npz", before=RANKS, status=2)
    assert "only .npy and .raw" in done.stderr


@needs_mpi
def test_the_next_run_clears_the_draft_of_killed_ranks():
    line = ["-e", "y = sum(sin(arange(n)))", "-o", "y=out/y.npy", "-p"]
    os.mkdir("out")
    launch = [*RANKS, "sh", "-c", 'echo $$ >pid$PMIX_RANK; exec "$@"', "sh"]
    with subprocess.Popen([*launch, COMMAND, *line, "n=20000000000"]) as process:
        while not os.listdir("out") and process.poll() is None:
            time.sleep(0.01)
        os.kill(int(Path("pid0").read_text()), signal.SIGKILL)
    assert [name[:10] for name in os.listdir("out")] == [".graphrun-"]
    run(*line, "n=1", before=RANKS)
    assert_folder_holds("out", {"y.npy": np.float64(0)})


# ---- Batches


@needs_mpi
def test_three_ranks_end_a_batch_as_one_process_does():
    make_pairs(120, lambda number: number % 7 * 100 + 1)
    os.remove("in/77_b.npy")
    Path("jobs.csv").write_text("id,k\n" + "".join(f"{n},{n % 3}\n" for n in range(120)))
    line = ["batch", "-e", "c = k * a + b; s = sum(a)", "-p", "k=0", "--jobs", "jobs.csv", "--json"]
    reports = []
    for folder, launch in (("single", []), ("three", RANKS)):
        output, errors = printed(
            *line, *ADD[2:-1], f"c={folder}/{{id}}.npy", launch=launch, status=1
        )
        reports.append((sorted(output.replace(folder, "").splitlines()), errors))
    assert reports[0] == reports[1]
    assert len(contents("single")) == 119 and contents("three") == contents("single")
    shutil.copy("in/76_b.npy", "in/77_b.npy")
    shutil.copy("in/76_a.npy", "in/77_a.npy")
    again = printed(*line, *ADD[2:-1], "c=three/{id}.npy")[0].splitlines()
    assert [job["id"] for job in map(json.loads, again) if job["status"] != "skipped"] == ["77"]


@needs_mpi
def test_jobs_go_to_every_rank_and_a_container_to_one():
    for scan in range(9):
        np.savez(f"{scan}.npz", a=np.float64(scan), b=np.float64(-scan))
    line = ["-e", "y = sum(sin(x + arange(20000000)))", "-i", "x={scan}.npz:{name}"]
    line += ["-o", "y=out/{scan}.npz:{name}", "--threads", "1", "--compile", "off"]
    launch = [*RANKS, "sh", "-c", 'umask 0$((2 * PMIX_RANK))0; exec "$@"', "sh"]
    run("batch", *line, before=launch)
    assert len({path.stat().st_mode for path in Path("out").glob("*.npz")}) == 3
    for scan in range(9):
        total = np.sin(1e7) * np.sin(scan + 1e7 - 0.5) / np.sin(0.5)
        found = np.load(f"out/{scan}.npz")
        assert found.keys() == {"a", "b"} and found["a"] == pytest.approx(total, abs=1e-6)
    assert ran(*line) == set()
