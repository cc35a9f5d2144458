"""The manual says what the product does."""

import re

import pytest

import graphrun
from command_line import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("*/README.md"))]


def test_the_op_reference_is_the_op_table():
    text = (ROOT / "docs/ops.md").read_text().split("## The ops")[1].split("\n## ")[0]
    table, aliases = text.split("Aliases:")
    documented = sorted(
        (call, group, types)
        for group, types, calls in re.findall(r"^\| (\w+) \| ([\w ]+) \| (`.*) \|$", table, re.M)
        for call in re.findall(r"`(.*?)`", calls)
    )
    ops = graphrun.ops()
    assert documented == sorted(
        (f"{op['name']}({op['parameters']})", op["group"], " ".join(op["types"])) for op in ops
    )
    assert sorted(re.findall(r"`(\w+)`", aliases)) == sorted(
        alias for op in ops for alias in op["aliases"]
    )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\]\((docs/[^)#]*\.md)", (ROOT / "README.md").read_text())
    assert {ROOT / link for link in linked} == set(ROOT.glob("docs/*.md"))
