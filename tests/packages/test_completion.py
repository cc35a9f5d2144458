"""The installed completion scripts, typed at in each real shell."""

import json
import os
import pty
import shutil
import subprocess
from contextlib import suppress

import pytest
from installing import install, run

TAB, LINE_START, LINE_END = "\t", "\x01", "\x05"

# How each shell is started, and then shown the prefix.
SHELLS = {
    "bash": ("--norc", "source {}/share/bash-completion/completions/graphrun"),
    "zsh": (
        "-f",
        "bindkey -e; fpath+={}/share/zsh/site-functions; autoload compinit; compinit -uD",
    ),
    "fish": ("--private", "set -p fish_complete_path {}/share/fish/vendor_completions.d"),
}

# What is typed before the tab, and the last word afterwards, with "@" where the cursor is.
CASES = {
    "devi": "devices @",
    "mod": "model.xml @",
    "plan --do": "--dot @",
    "model.xml --do": "--do@",
    "show re": "red.npy @",
    "model.xml --overflow sa": "saturate @",
    "model.xml --overflow=sa": "--overflow=saturate @",
    "model.xml --threads re": "re@",
    "model.xml --trace re": "red.npy @",
    "model.xml -i re": "red=@",
    "model.xml -i red=ni": "red=nir.npy @",
    "model.xml --output=nd": "--output=ndvi=@",
    "plan -i qa=qa.npy model.xml -p sc": "scale=@",
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed"))


def type_into(command, keys, folder, prefix):
    keyboard, terminal = pty.openpty()
    environment = {"PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": folder, "TERM": "xterm"}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    command = ["timeout", "60", "setsid", "--ctty", *command]
    with subprocess.Popen(command, cwd=folder, env=environment, **streams):
        os.close(terminal)
        os.read(keyboard, 1)
        os.write(keyboard, keys.encode())
        with suppress(OSError):  # which is how a terminal ends
            while os.read(keyboard, 4096):
                pass
    os.close(keyboard)


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes(shell, prefix, tmp_path):
    folder = shutil.copytree(prefix / "share/doc/graphrun/samples/ndvi", tmp_path / "ndvi")
    flag, setup = SHELLS[shell]
    lines = [f"graphrun {typed}{TAB}@{LINE_START}echo '{LINE_END}' >> ../log" for typed in CASES]
    keys = "".join(f"{line}\n" for line in [setup.format(prefix), *lines, "exit"])
    type_into([shell, flag], keys, folder, prefix)
    assert (tmp_path / "log").read_text().splitlines() == [
        " ".join(["graphrun", *typed.split()[:-1], word]) for typed, word in CASES.items()
    ]


def candidates(prefix, *words):
    command = [prefix / "bin/graphrun", "--complete", *words]
    lines = subprocess.run(command, capture_output=True, text=True, timeout=60).stdout.splitlines()
    return [line.split(TAB)[0] for line in lines]


def test_every_command_and_option_is_offered(prefix):
    tables = json.loads(run(prefix / "bin/graphrun", "help", "--json"))
    assert candidates(prefix, "") == list(tables["commands"])
    offered = {word for command in tables["commands"] for word in candidates(prefix, command, "-")}
    assert offered == {f"--{name}" for name in tables["options"]}


@pytest.mark.parametrize("option", ["--overflow", "--compile", "--compress", "--backend"])
def test_what_is_offered_is_accepted(option, prefix, tmp_path):
    graph = prefix / "share/doc/graphrun/samples/add/model.xml"
    choices = candidates(prefix, option, "")
    assert choices
    for choice in choices:
        value = f"{choice},cpu" if option == "--backend" else choice
        command = prefix / "bin/graphrun", graph, option, value, "-o", "total=total.tif"
        run(*command, cwd=tmp_path, XDG_CACHE_HOME=str(prefix.parent))


def test_names_that_a_shell_would_act_on_are_not_offered(prefix, tmp_path):
    inputs = "".join(f'<input name="{name}"/>' for name in ["a b", "$(a)", "a;b", "a.b:0"])
    (tmp_path / "model.xml").write_text(f"<graph>{inputs}</graph>")
    assert candidates(prefix, tmp_path / "model.xml", "-i", "") == ["a.b:0="]
