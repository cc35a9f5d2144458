"""The command that is under test."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(os.environ.get("GRAPHRUN_COMMAND", ROOT / "build/graphrun")).resolve()


def command(*arguments, status=0, remarks=0, **options):
    """What it prints. On standard error a failure has one line, and no library may add to that."""
    done = subprocess.run([COMMAND, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    assert len(done.stderr.splitlines()) == remarks + (status != 0), done.stderr
    return done.stderr if status else done.stdout
