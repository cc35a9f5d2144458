"""The XML Schema and the parser agree. The words to try come from both of them."""

import json
import re
import subprocess
from xml.etree import ElementTree

import pytest
from installing import BUILD, ROOT, run

import graphrun

SCHEMA = ROOT / "packaging/graph.xsd"
HEADER = (ROOT / "include/graphrun.h").read_text()

# The least that each element needs, and a sound value for each attribute.
NEEDED = {"const": ["dtype", "value"], "node": ["expr"]}
VALUES = {"dtype": "int8", "valid": "1:", "overflow": "wrap", "backends": "cpu", "op": "abs"}
VALUES |= {"format": "raw", "byteorder": "big", "name": "x"}
COMPANIONS = {"op": ["inputs"], "inputs": ["op"], "overflow": ["expr"], "backends": ["expr"]}
COMPANIONS |= {name: ["format", "dtype"] for name in ("format", "offset", "byteorder")}


def declaration(name):
    body = re.search(rf"{name} \{{(.*?)\}} {name};", HEADER, re.S)[1]
    return [word.lower() for word in re.findall(r"(?:\*|GRAPHRUN_)(\w+)", body)]


def in_schema(tag, key, within="."):
    namespaces = {"": "http://www.w3.org/2001/XMLSchema"}
    nodes = ElementTree.parse(SCHEMA).findall(f"{within}//{tag}", namespaces)
    return {node.get(key) for node in nodes}


KINDS = sorted({*declaration("graphrun_kind"), *in_schema("element", "name")} - {"graph"})
ATTRIBUTES = sorted({*declaration("graphrun_element"), *in_schema("attribute", "name"), "colour"})


def validates(text):
    command = ["xmllint", "--noout", "--schema", SCHEMA, "-"]
    status = subprocess.run(command, input=text.encode(), capture_output=True).returncode
    assert status in (0, 3), "the text or the schema cannot be read"
    return status == 0


def refusal(text):
    try:
        graphrun.parse(text)
    except graphrun.Error as error:
        return str(error)
    return ""


def document(kind, names, **values):
    given = {name: VALUES.get(name, "1") for name in names} | values
    tag = f"<{kind} " + " ".join(f'{name}="{value}"' for name, value in given.items()) + "/>"
    return tag if kind == "graph" else f"<graph>{tag}</graph>"


def document_with(kind, attribute, **values):
    names = ["name", *NEEDED.get(kind, []), attribute]
    if kind != "graph":
        names += COMPANIONS.get(attribute, [])
    return document(kind, [n for n in names if n != "expr" or "op" not in names], **values)


def assert_agreement(text):
    assert validates(text) == (not refusal(text)), f"{text} {refusal(text)}"


@pytest.mark.parametrize("kind", ["graph", *KINDS])
def test_an_element_takes_the_same_attributes(kind):
    assert validates(document_with(kind, "name"))
    for attribute in ATTRIBUTES:
        assert_agreement(document_with(kind, attribute))


@pytest.mark.parametrize("kind", KINDS)
def test_an_element_needs_the_same_attributes(kind):
    needed = ["name", *NEEDED.get(kind, [])]
    for absent in {*needed} - {"expr"}:  # a schema cannot say "expr, or else op"
        assert_agreement(document(kind, [name for name in needed if name != absent]))


def parser_words(attribute):
    if attribute == "dtype":
        return declaration("graphrun_dtype")[1:]
    if attribute == "backends":
        backends = json.loads(run(BUILD / "graphrun", "devices", "--json"))["backends"]
        return [backend["name"] for backend in backends]
    message = refusal(
        document_with(
            "output" if attribute == "overflow" else "input", attribute, **{attribute: "?"}
        )
    )
    return re.findall(
        r"\w+", re.sub(r"\bor\b", "", re.search(r'; (?:use |only ")([\w, ]+)', message)[1])
    )


@pytest.mark.parametrize(
    "kind, attribute",
    [
        ("input", "dtype"),
        ("input", "format"),
        ("input", "byteorder"),
        ("node", "overflow"),
        ("node", "backends"),
    ],
)
def test_an_attribute_takes_the_same_words(kind, attribute):
    offered = in_schema("enumeration", "value", f"simpleType[@name='{attribute}']")
    assert offered == set(parser_words(attribute))
    for word in offered:
        for value in (
            word,
            word.upper(),
            word.title(),
            word + "2",
            word[1:],
            f"{word}, cpu",
            2 * word,
            "",
        ):
            assert_agreement(document_with(kind, attribute, **{attribute: value}))


@pytest.mark.parametrize(
    "text",
    [
        '<graph version="1.0"/>',
        '<graph version="2"/>',
        '<graph><inputs name="a"/></graph>',
        '<graph><input name=""/></graph>',
        '<graph><input name="a">text</input></graph>',
        '<graph><input name="a">\n</input></graph>',
        '<graph><input name="a"><!-- why --></input></graph>',
        '<graph><input name="a"><input name="b"/></input></graph>',
        '<graph><input name="a"/><param name="a"/></graph>',
        '<graph><output name="a"/><input name="a"/></graph>',
        '<graph><output name="a"/><output name="a"/></graph>',
        '<?xml-model href="graph.xsd"?><graph/>',
        '<graph xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'
        ' xsi:noNamespaceSchemaLocation="graph.xsd"/>',
    ],
)
def test_documents(text):
    assert_agreement(text)


def test_every_graph_of_the_project_validates():
    paths = [*ROOT.glob("samples/*/model.xml"), *ROOT.glob("bench/graphs/*.xml")]
    graphs = [path.read_text() for path in paths if path.parent.name != "openvino"]
    assert len(graphs) > 10
    assert all(map(validates, graphs))
