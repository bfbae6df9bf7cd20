"""Whatever the manual links to or names exists, and whatever is installed is in the manual."""

import pkgutil
import re
import tomllib
from pathlib import Path

import pytest

from framework.cli.main import COMMANDS
from framework.config.search_path import group_options
from framework.plugins import catalog

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(encoding="utf-8"), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def written_by(page):
    """The files that a page tells its reader to write."""
    return re.findall(r"^```\w+\n(?:# @package .*\n)?# (\S+)$", PAGES[page], re.MULTILINE)


@each_page
def test_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = (page.parent / name).resolve() if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


@each_page
def test_cited_files_and_python_names_exist(page):
    paths = re.findall(r"[`\s]((?:benchmarks|competitions|conf|docs|framework|tests)/[\w/.-]*[\w/])", PAGES[page])
    assert not [path for path in paths if path not in written_by(page) and not (ROOT / path).exists()]
    for name in re.findall(r"`((?:competitions|framework)(?:\.\w+)+)", prose(page)):
        pkgutil.resolve_name(name)


@each_page
def test_cited_configs_exist(page):
    own = [Path(path).stem for path in written_by(page)]
    cited = re.findall(r"\b(experiment|postprocess|debug|size)=([a-z][\w/]*)", PAGES[page])
    cited += [
        ("experiment", name) for name in re.findall(r"`((?:cmi|examples|indoor|space_signals)/\w+)`", PAGES[page])
    ]
    plugins = re.findall(r"(?:medalkit new |conf/experiment/)(\w+)[/ \n]", PAGES[page])
    assert not [
        name
        for group, name in cited
        if name not in [*group_options(group), *own] and name.partition("/")[0] not in plugins
    ]


@each_page
def test_install_commands_name_what_the_clone_offers(page):
    assert not re.search(r"pip install (-\S+ )*['\"]?medalkit(?![-_/\w])|medalkit\[", PAGES[page]), "It is not on PyPI."
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert {name for names in re.findall(r"['\"]\.\[(.*?)\]", PAGES[page]) for name in names.split(",")} <= set(extras)
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:^|`)make ([\w-]+)", PAGES[page], re.MULTILINE)) <= set(targets)


def test_the_readme_lists_every_page():
    assert not [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in PAGES[ROOT / "README.md"]]


def test_every_command_and_component_is_in_the_manual():
    manual = "\n".join(PAGES.values())
    assert not [name for name in COMMANDS if f"medalkit {name}" not in manual]
    assert not [name for name in catalog() if not re.search(rf"(`|_target_: ){name}\b", manual)]
