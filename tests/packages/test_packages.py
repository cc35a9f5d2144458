"""Each package, installed outside the checkout, runs a sample and finds its on-demand libraries."""

import json
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from installing import BUILD, LOCAL_RANKS, ROOT, find, install, package, run

import graphrun

CONSUMER = Path(__file__).parent / "consumer"
COMMAND = '"$0" "$1" --backend "$2" --output total="$3"'
PYTHON = (
    "import graphrun, sys; graphrun.load(sys.argv[1], backend=sys.argv[2]).run(out=sys.argv[3])"
)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    return install(tmp_path_factory.mktemp("installed"))


@pytest.fixture(scope="module")
def unpacked_deb(tmp_path_factory):
    root = tmp_path_factory.mktemp("deb")
    run("dpkg-deb", "--extract", package(".deb"), root)
    return root / "usr"


@pytest.fixture
def check_program(tmp_path, prefix):
    """Checks a program whose further arguments are a graph, a backend and the output's file."""
    sample = prefix / "share/doc/graphrun/samples/add"
    expected = np.load(sample / "a.npy") + np.load(sample / "b.npy")
    needs = {"out.npy": "cpu", "zip.npz": "cpu", "hdf5.h5": "cpu", "gdal.tif": "cpu"}
    needs["opencl.npy"] = "opencl"

    def check(*program):
        for name, backend in needs.items():
            output = tmp_path / name
            run(*program, sample / "model.xml", backend, output, XDG_CACHE_HOME=str(prefix.parent))
            np.testing.assert_array_equal(graphrun.evaluate("x", x=output), expected)
            output.unlink()

    return check


def loads_shared_library(program):
    return "libgraphrun.so" in run("objdump", "--private-headers", program)


def pkg_config(prefix, *arguments):
    folder = str(find(prefix, "graphrun.pc").parent)
    return run("pkg-config", *arguments, "graphrun", PKG_CONFIG_LIBDIR=folder).split()


@pytest.fixture(params=["prefix", "unpacked_deb"])
def tree(request):
    return request.getfixturevalue(request.param)


def test_the_command(tree, check_program):
    check_program("sh", "-c", COMMAND, tree / "bin/graphrun")


def test_the_command_shares_a_list_of_jobs_among_ranks(tree, tmp_path):
    sample = tree / "share/doc/graphrun/samples/add"
    (tmp_path / "jobs.csv").write_text("total\nfirst.npy\nsecond.npy\n")
    batch = tree / "bin/graphrun", "batch", sample / "model.xml", "--jobs", "jobs.csv", "--json"
    reports = run("mpirun", "-n", "2", *batch, cwd=tmp_path, **LOCAL_RANKS).splitlines()
    assert [json.loads(line)["status"] for line in reports] == ["done", "done"]
    expected = np.load(sample / "a.npy") + np.load(sample / "b.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "second.npy"), expected)


def test_pkg_config_gives_the_shared_library(tree, check_program, tmp_path):
    flags = pkg_config(tree, "--cflags", "--libs")
    flags.append(f"-Wl,-rpath,{find(tree, 'libgraphrun.so').parent}")
    run("cc", CONSUMER / "main.c", "-o", tmp_path / "main", *flags)
    assert loads_shared_library(tmp_path / "main")
    check_program(tmp_path / "main")


def test_pkg_config_gives_the_static_library(prefix, check_program, tmp_path):
    flags = pkg_config(prefix, "--cflags", "--libs", "--static")
    flags[flags.index("-lgraphrun")] = "-l:libgraphrun.a"
    run("cc", CONSUMER / "main.c", "-o", tmp_path / "main", *flags)
    assert not loads_shared_library(tmp_path / "main")
    check_program(tmp_path / "main")


def test_find_package_gives_both_libraries(tree, check_program, tmp_path):
    run("cmake", "-S", CONSUMER, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={tree}")
    run("cmake", "--build", tmp_path)
    for kind in "shared", "static":
        assert loads_shared_library(tmp_path / kind) == (kind == "shared")
        check_program(tmp_path / kind)


def test_nothing_installed_names_the_checkout(tree):
    files = [path for path in tree.rglob("*") if path.is_file()]
    assert len(files) > 10
    assert not [path for path in files if os.fsencode(f"{ROOT}/") in path.read_bytes()]


@pytest.mark.parametrize("name, table", [("libgraphrun.so", "-D"), ("libgraphrun.a", "-g")])
def test_a_library_exports_exactly_the_header(prefix, name, table):
    symbols = run("nm", table, "--defined-only", find(prefix, name))
    header = run("cc", "-E", "-P", prefix / "include/graphrun.h")
    declared = set(re.findall(r"\b(graphrun_\w+)\((?!\*)", header))
    assert "graphrun_run" in declared
    assert set(re.findall(r"^\w+ \w (\S+)$", symbols, re.M)) == declared


@pytest.mark.parametrize("language, standard", [("c", "c99"), ("c++", "c++11")])
def test_the_header_compiles_alone(prefix, language, standard):
    strict = "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only"
    run("cc", "-x", language, f"-std={standard}", *strict, prefix / "include/graphrun.h")


def test_the_man_page_has_every_command_and_option(prefix):
    tables = json.loads(run(prefix / "bin/graphrun", "help", "--json"))
    page = run("man", "-M", prefix / "share/man", "graphrun", MANWIDTH="300", LC_ALL="C")
    for dashes, rows in ("", tables["commands"]), ("--", tables["options"]):
        for name, help_text in rows.items():
            row = rf"^ +(-., )?{dashes}{name}\b[ A-Z=/[\]]*\s+{re.escape(help_text)}$"
            assert re.search(row, page, re.M), name


def test_apt_can_install_the_deb():
    assert "Inst graphrun " in run(
        "apt-get", "--simulate", "--reinstall", "install", package(".deb")
    )


def test_the_deb_puts_files_where_debian_looks(unpacked_deb):
    zsh_folder = find(unpacked_deb, "_graphrun").parent.relative_to(unpacked_deb.parent)
    assert f"/{zsh_folder}" in run("zsh", "-f", "-c", "print $fpath").split()
    assert "SYNOPSIS" in run("man", "-M", unpacked_deb / "share/man", "graphrun")


def test_the_deb_asks_for_each_library_that_the_build_found(unpacked_deb):
    fields = run("dpkg-deb", "--field", package(".deb"), "Depends", "Recommends", "Suggests")
    named = set(re.findall(r"[\w.+-]+", fields))
    sonames = set(
        re.findall(r'_SONAME=\\+"([^\\]+)', (BUILD / "compile_commands.json").read_text())
    )
    assert len(sonames) >= 4
    for soname in sonames:
        assert run("dpkg-query", "--search", f"*/{soname}").split(":")[0] in named, soname


def pip_install(folder, requirement):
    """The interpreter of a new environment."""
    run(sys.executable, "-m", "venv", folder / "venv")
    run(folder / "venv/bin/pip", "install", requirement)
    return folder / "venv/bin/python"


def test_pip_installs_the_wheel(check_program, tmp_path):
    check_program(pip_install(tmp_path, package(".whl")), "-c", PYTHON)
    module = find(tmp_path, "graphrun/_core*.so")
    assert run("nm", "-D", "--defined-only", module).split()[2::3] == ["PyInit__core"]
    assert {"py.typed", "_core.pyi"} <= {path.name for path in module.parent.iterdir()}


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_pip_installs_from_a_git_url(check_program, tmp_path, monkeypatch):
    monkeypatch.setenv("SKBUILD_CMAKE_BUILD_TYPE", "Debug")  # which takes a fifth as long
    check_program(pip_install(tmp_path, f"git+{ROOT.as_uri()}"), "-c", PYTHON)
