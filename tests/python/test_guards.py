"""What a graph file from a stranger cannot do, and what a kernel cache cannot spoil.

Every file and listener that a guard protects here is the test's own."""

import os
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest

import gdal_support as gdal
from command_line import COMMAND, command
from support import each

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(autouse=True)
def in_a_folder_beside_another(tmp_path, monkeypatch):
    """Nothing in `graph-not/` may change. Its name starts as that of the graph's folder does."""
    (outside := tmp_path / "graph-not").mkdir()
    (outside / "old.npy").write_text("precious")
    (tmp_path / "graph").mkdir()
    monkeypatch.chdir(tmp_path / "graph")
    np.save("x.npy", X)
    yield
    assert sorted(os.listdir(tmp_path)) == ["graph", "graph-not"]
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"old.npy": "precious"}


def write_model(source="x.npy", target="y.npy", prologue="", more="", expression="x"):
    Path("model.xml").write_text(
        f'{prologue}<graph><input name="x" file="{source}"/>{more}'
        f'<output name="y" expr="{expression}" file="{target}"/></graph>'
    )
    return "model.xml"


# ---- Entities and the network

REFERENCES = {
    "entity": {"prologue": '<!DOCTYPE graph [<!ENTITY e SYSTEM "{}">]>', "more": "&e;"},
    "parameter entity": {"prologue": '<!DOCTYPE graph [<!ENTITY % e SYSTEM "{}"> %e;]>'},
    "DTD": {"prologue": '<!DOCTYPE graph SYSTEM "{}">'},
    "XInclude": {"more": '<include xmlns="http://www.w3.org/2001/XInclude" href="{}"/>'},
    "input": {"source": "{}"},
}


def referring_to(place, kind):
    return write_model(**{key: text.format(place) for key, text in REFERENCES[kind].items()})


@each("kind", list(REFERENCES)[:-1])
def test_no_other_file_is_opened_for_the_xml(kind):
    os.mkfifo("pipe")  # opening it would wait for ever
    message = command(referring_to(Path("pipe").resolve(), kind), status=2, timeout=60)
    assert "DOCTYPE is not allowed" in message or "unknown element <include>" in message


@pytest.fixture
def url():
    """Of a listener that nobody may call."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}/x.tif"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@each("kind", REFERENCES)
def test_a_url_is_refused(url, kind):
    command(referring_to(url, kind), status=2, timeout=60)


def test_gdal_is_not_handed_a_url(url):
    hidden = url.replace("://", "%3A%2F%2F")
    for source in f"/vsicurl/{url}", f"/vsicurl?url={hidden}", f"/vsizip//vsicurl?url={hidden}":
        assert "not a local path" in command(write_model(source), status=2, timeout=60)
    assert "not a local path" in command(write_model(target=url), status=2, timeout=60)


def test_a_schema_or_a_style_sheet_is_not_fetched(url):
    text = Path(write_model(prologue=f'<?xml-stylesheet href="{url}"?>')).read_text()
    schema = f'xmlns:xsi="{url}" xsi:noNamespaceSchemaLocation="{url}"'
    Path("model.xml").write_text(text.replace("<graph>", f"<graph {schema}>"))
    command("model.xml", timeout=60)
    assert np.array_equal(np.load("y.npy"), X)


# ---- The graph's folder


@each("path", ["../graph-not/old.npy", "sub/../../graph-not/new.npz:y", "{}/graph-not/new.npy"])
def test_a_path_may_not_leave_it(tmp_path, path):
    os.mkdir("sub")
    assert "must stay below" in command(write_model(target=path.format(tmp_path)), status=2)


@pytest.mark.parametrize(
    ("link", "leads_to", "path"),
    [
        ("y.npy", "../graph-not/old.npy", "y.npy"),
        ("y.npy", "../graph-not/new.npy", "y.npy"),
        ("y.npz", "../graph-not/new.npz", "y.npz:member"),
        ("out", "../graph-not", "out/old.npy"),
        ("out", "..", "out/new.npy"),
    ],
)
def test_a_link_may_not_leave_it(tmp_path, link, leads_to, path):
    os.symlink(leads_to, link)
    for model, folder in (write_model(target=path), "."), ("graph/model.xml", tmp_path):
        assert "leads out of the graph's folder" in command(model, status=2, cwd=folder)


def test_a_batch_may_not_leave_it():
    os.symlink("../graph-not", "out")
    for path, cause in ("out/old.npy", "leads out of"), ("out/new/y.npy", "does not exist"):
        words = [COMMAND, "batch", write_model(target=path), "-i", "x={id}.npy"]
        assert cause in subprocess.run(words, capture_output=True, text=True).stderr


def test_a_sidecar_may_not_leave_it():
    gdal.write("x.tif", X, f"-a_srs '{gdal.ROTATED_POLE}' -a_ullr 0 2 3 0")
    os.symlink("../graph-not/old.npy", "y.tif.aux.xml")
    assert "leads out of the graph's folder" in command(write_model("x.tif", "y.tif"), status=2)


def test_links_within_it_are_followed_and_the_caller_may_write_anywhere():
    os.makedirs("inner/real")
    os.symlink("real", "inner/out")
    os.symlink("..", "inner/up")
    os.symlink("inner", "alias")
    Path(write_model("../x.npy", "out/y.npy")).rename("inner/model.xml")
    command("alias/model.xml")
    command("inner/model.xml", "-o", "y=inner/up/z.npy")
    assert np.array_equal(np.load("inner/real/y.npy"), X)
    assert np.array_equal(np.load("z.npy"), X)


# ---- The kernel cache


def run_compiled(expression="x * x + x", prefix=()):
    """Checks the answer, and says whether the compiler was called."""
    if not Path("cc").exists():  # its time is part of a kernel's key
        Path("cc").write_text('#!/bin/sh\ntouch called\nexec cc "$@"\n')
        Path("cc").chmod(0o700)
    Path("called").unlink(missing_ok=True)
    done = subprocess.run(
        [*prefix, COMMAND, write_model(expression=expression), "--compile", "wait", "--quiet"],
        env=os.environ | {"GRAPHRUN_CACHE_DIR": "cache", "GRAPHRUN_CC": os.path.abspath("cc")},
        capture_output=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert np.array_equal(np.load("y.npy"), eval(expression, {"x": X}))
    return Path("called").exists()


def swap_for_another_kernel(entry):
    run_compiled("x * x - x")
    (other,) = set(entry.parent.iterdir()) - {entry}
    other.replace(entry)


DAMAGE = {
    "cut short": lambda entry: os.truncate(entry, 3000),
    "zeroed": lambda entry: entry.write_bytes(bytes(entry.stat().st_size)),
    "vast": lambda entry: os.truncate(entry, 1 << 40),
    "another kernel": swap_for_another_kernel,
    "a folder": lambda entry: (entry.unlink(), entry.mkdir()),
    "a pipe": lambda entry: (entry.unlink(), os.mkfifo(entry, 0o600)),
    "a link": lambda entry: (entry.unlink(), entry.symlink_to("../../graph-not/old.npy")),
    "no folder": lambda entry: (entry.unlink(), entry.parent.rmdir(), entry.parent.touch()),
}


@each("damage", DAMAGE)
def test_a_damaged_cache_costs_only_a_compilation(damage):
    run_compiled()
    DAMAGE[damage](*Path("cache").iterdir())
    assert run_compiled()


@each("option", ["ro", "noexec"])
def test_a_cache_on_a_restricted_mount_is_still_used(option):
    script = f'mount --bind cache cache && mount -o remount,bind,{option} cache && exec "$@"'
    prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    run_compiled()
    if subprocess.run([*prefix, "true"], capture_output=True).returncode:
        pytest.skip("this process may not have mounts of its own")
    assert not run_compiled(prefix=prefix)
    assert run_compiled("x * x - x", prefix)
    assert len(os.listdir("cache")) == (1 if option == "ro" else 2)
