"""Whatever a page links to is there, and so is each page that the code names."""

import re
import subprocess
from pathlib import Path
from urllib.parse import unquote

ROOT = Path(__file__).resolve().parents[2]
CODE = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)


def files(*patterns):
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns]
    listed = subprocess.check_output(command, cwd=ROOT, text=True).split("\0")
    return [ROOT / name for name in listed if (ROOT / name).is_file()]


def prose(page):
    return CODE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub names them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(folder, link, page=None):
    path, _, anchor = unquote(link).partition("#")
    target = folder / path if path else page
    return target.exists() and (not anchor or target.suffix != ".md" or anchor in anchors(target))


def links(page):
    found = re.findall(r"(?<!\\)\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [link for link in found if not re.match(r"\w+:", link)]


def test_links_resolve():
    found = [(page, link) for page in files("*.md") for link in links(page)]
    assert found
    assert not [(str(page), link) for page, link in found if not resolves(page.parent, link, page)]


def test_the_pages_that_the_code_names_exist():
    named = {
        (str(path), page)
        for path in files("*.py", "*.bzl", "*.bazel", "*.j2", "*.h", "*.c", "*.cuh", "*.md")
        for page in re.findall(r"(?<![\w/])docs/\w+\.md(?:#[\w-]+)?", path.read_text("utf-8"))
    }
    assert named
    assert not [(path, page) for path, page in named if not resolves(ROOT, page)]


def test_the_readme_leads_to_every_page():
    reached = [ROOT / "README.md"]
    for page in reached:
        targets = {(page.parent / link.partition("#")[0]).resolve() for link in links(page)}
        reached += {path for path in targets if path.suffix == ".md" and path.exists()} - {*reached}
    assert not set((ROOT / "docs").rglob("*.md")) - set(reached)
