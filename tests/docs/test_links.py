"""Whatever a page points to is there."""

import re

import pytest

from tests.docs.pages import PAGES, ROOT, page, spans

ANCHORS = {each.path: each.anchors for each in PAGES}
TARGETS = set(re.findall(r"^([a-z-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))


def links(of):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", of.prose))
    parts = [target.partition("#") for target in targets if not target.startswith("https://")]
    return [((of.path.parent / file).resolve() if file else of.path, anchor) for file, _, anchor in parts]


@pytest.mark.parametrize("each", PAGES, ids=str)
def test_links_anchors_paths_and_make_targets_exist(each):
    code = "\n".join([*spans(each.prose), *each.code("sh", "console")])
    paths = re.findall(r"(?<![\w/.])(?:shared|services|deploy|tests|examples|docs)/[\w./-]*\w", code)
    modules = re.findall(r"python -m ((?:examples|tests|benchmarks|deploy)[\w.]*)", code)

    assert [str(path) for path, _ in links(each) if not path.exists()] == []
    assert [f"{path.name}#{anchor}" for path, anchor in links(each) if anchor and anchor not in ANCHORS[path]] == []
    assert [path for path in paths if not (ROOT / path).exists()] == []
    assert [name for name in modules if not _is_program(ROOT / name.replace(".", "/"))] == []
    assert set(re.findall(r"^make ([a-z-]+)", code, re.MULTILINE)) <= TARGETS


def test_the_readme_leads_to_every_page():
    assert set(ROOT.glob("docs/*.md")) - {path for path, _ in links(page("README.md"))} == set()


def test_no_install_command_uses_the_bare_name():
    bare = re.compile(r"(pip|pipx|uv tool) install( -\S+)* ['\"]?checkrein|uv add checkrein|uvx checkrein")
    assert [str(each) for each in PAGES if bare.search(each.text)] == []


def _is_program(path):
    return path.with_suffix(".py").exists() or (path / "__main__.py").exists()
