import json
import re
from pathlib import Path

import pytest

from support import ROOT

MANUAL = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*ROOT.glob("*.md"), *MANUAL, *sorted(ROOT.glob("models/*.md")), *sorted(ROOT.glob("benchmarks/*.md"))]
SOURCES = ("service", "benchmarks", "examples", "docker", "openapi", "models", ".ci")
BINARY = {".mp4", ".npz", ".onnx", ".pyc", ".nbc", ".nbi"}
NAMED_PAGE = r"(?:docs|benchmarks)/[\w/-]+\.md(?:#[\w-]+)?"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def links(page):
    return re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link, folder, itself=None):
    path, _, anchor = link.partition("#")
    target = folder / path if path else itself
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_relative_link_and_anchor_resolves(page):
    assert [link for link in links(page) if not resolves(link, page.parent, page)] == []


def test_the_readme_lists_every_page():
    assert set(MANUAL) <= {ROOT / link for link in links(ROOT / "README.md")}


def test_every_page_that_the_source_names_exists():
    files = [path for folder in SOURCES for path in (ROOT / folder).rglob("*") if path.is_file()]
    named = [
        (path.relative_to(ROOT).as_posix(), link)
        for path in [*files, ROOT / "run", ROOT / "pyproject.toml"]
        if path.suffix not in BINARY
        for link in re.findall(NAMED_PAGE, path.read_text("utf-8", errors="replace"))
    ]
    assert named
    assert [(path, link) for path, link in named if not resolves(link, ROOT)] == []


def test_each_shipped_card_is_its_template_filled_from_the_manifest():
    for name, facts in json.loads((ROOT / "models" / "manifest.json").read_text("utf-8"))["files"].items():
        card = Path(name).with_suffix(".md").name
        template = (ROOT / "service" / "mien" / "training" / "cards" / card).read_text("utf-8")
        assert (ROOT / "models" / card).read_text("utf-8") == template.format(**facts), card
