"""The build that scripts/package left, and ways to run programs away from it."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("GRAPHRUN_COMMAND", ROOT / "build/graphrun")).resolve().parent

# Lets mpirun start any number of ranks, as any user, and keeps them to this machine.
LOCAL_RANKS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


def run(*command, cwd="/", **environment):
    """What the command prints. No search path leads it back to the checkout."""
    inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
    done = subprocess.run(
        command, cwd=cwd, env=inherited | environment, capture_output=True, text=True, timeout=1800
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def package(suffix):
    (path,) = BUILD.glob(f"dist/*{suffix}")
    return path


def install(folder):
    """The prefix of a `cmake --install` that has since been moved."""
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def find(prefix, name):
    (path,) = prefix.rglob(name)
    return path
