"""Graph files as people type and save them give the same answer, or name what is wrong."""

import os
import subprocess

import numpy as np
import pytest

import graphrun
from support import each, fails, parse, run_python

GRAPH = """<graph name="température">
  <input name="relevé" dtype="Float32" file="données/été.npy"/>
  <const name="offsets" dtype="FLOAT32" value="0.5,
      -1.5"/>
  <param name="größe" value=" 2.5 "/>
  <output name="écart" expr="Float64(relevé) * größe
      + offsets"/>
</graph>
"""


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{GRAPH}'


SAVED = {
    "UTF-8": GRAPH.encode(),
    "byte-order mark": GRAPH.encode("utf-8-sig"),
    "mark and declaration": declared("utf-8").encode("utf-8-sig"),
    "CRLF": GRAPH.replace("\n", "\r\n").encode(),
    "CR": GRAPH.replace("\n", "\r").encode(),
    "tabs and empty lines": ("\n" + GRAPH.replace("  ", "\t").replace("\n", "\n\n")).encode(),
    "UTF-16": GRAPH.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + GRAPH).encode("utf-16-be"),
    "UTF-16 with a stale declaration": declared("UTF-8").encode("utf-16"),
    "UTF-16, declared": declared("UTF-16").encode("utf-16"),
    "Windows-1252, declared": declared("windows-1252").encode("cp1252"),
    "character references": GRAPH.encode("ascii", "xmlcharrefreplace"),
}


@each("form", SAVED)
def test_every_form_gives_the_same(tmp_path, form):
    (tmp_path / "données").mkdir()
    np.save(tmp_path / "données/été.npy", np.float32([1, 2]))
    (tmp_path / "modèle.xml").write_bytes(SAVED[form])
    assert graphrun.load(tmp_path / "modèle.xml").run()["écart"].tolist() == [3, 3.5]


REFUSED = {
    "save the file as UTF-8": GRAPH.encode("cp1252"),
    "as UTF-8": GRAPH.encode("utf-16-le"),
    "labelled UTF-16": declared("UTF-16").encode(),
    "only at the start": ("\n" + declared("UTF-8")).encode(),
    "straight quotes": GRAPH.replace('"größe"', "\u201cgröße\u201d").encode(),
    "has a backslash": GRAPH.replace("données/", "données\\").encode(),
    "no-break space": GRAPH.replace(" * ", "\u00a0* ").encode(),
    "did you mean 'input'": GRAPH.replace("<input", "<Input").encode(),
    "NumPy's names": GRAPH.replace("FLOAT32", "double").encode(),
}


@each("cause", REFUSED)
def test_the_cause_is_named(tmp_path, cause):
    (tmp_path / "model.xml").write_bytes(REFUSED[cause])
    with fails("graph", r"model.xml:\d+: ", cause):
        graphrun.load(tmp_path / "model.xml")


@each(
    "element",
    [
        *(
            f'<const name="y" dtype="float32" value="{value}"/>'
            for value in ("0,5", "-1,5e3", "0,5 1,5", "0,5, 1,5", "0,5; 1,5", "0,5;1")
        ),
        '<param name="y" value="0,5"/>',
        '<input name="y" nodata="-9999,0"/>',
        '<node name="y" expr="2 * 0,5"/>',
    ],
)
def test_a_decimal_comma_is_never_taken_for_a_list(element):
    with fails("graph", "the decimal mark is a point"):
        parse(element + '<output name="y"/>')


@each(
    "attributes",
    [
        'dtype="int8" value="0,5"',
        'dtype="float32" value="0, 5"',
        'dtype="float32" value="0.0,5"',
        'dtype="float32" value="0,5" shape="2"',
    ],
)
def test_a_list_that_is_beyond_doubt_is_read(attributes):
    assert parse(f'<const name="y" {attributes}/><output name="y"/>').run()["y"].tolist() == [0, 5]


def test_a_locale_with_a_decimal_comma_changes_nothing(tmp_path):
    definition = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    words = ["localedef", "--force", tmp_path / "comma"]  # it warns of what is not defined
    subprocess.run(words, input=definition.encode(), capture_output=True)
    if not (tmp_path / "comma/LC_NUMERIC").exists():
        pytest.skip("localedef cannot make a locale without the package locales")
    script = """
        import locale, numpy as np, graphrun
        locale.setlocale(locale.LC_NUMERIC, "comma")
        graph = graphrun.parse('''<graph><input name="x" nodata="-0.5"/><param name="k"/>
            <output name="y" expr="x * 2.5e-1 + k" nodata="-1.5"/></graph>''', compile="wait")
        print(graph.run({"x": np.array([-0.5, 1])}, params={"k": 1000.5})["y"].tolist())
        try:
            graphrun.evaluate("int8(x)", x=np.array([1234.5]))
        except graphrun.Error as error:
            print("1234.5" in str(error), locale.str(0.5))
    """
    output = run_python(script, LOCPATH=os.fspath(tmp_path), GRAPHRUN_CACHE_DIR=f"{tmp_path}/cache")
    assert output.splitlines() == ["[-1.5, 1000.75]", "True 0,5"]
