"""Each page opens with an example, and those in Python run as typed."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path.read_text("utf-8") for path in sorted(ROOT.glob("docs/*.md"))}
PYTHON = {
    name: example[1]
    for name, text in {"README.md": (ROOT / "README.md").read_text("utf-8"), **PAGES}.items()
    if (example := re.search(r"^```python\n(.*?)^```", text.partition("\n## ")[0], re.S | re.M))
}


def test_an_example_follows_each_title_after_at_most_a_line():
    opening = re.compile(r"# .*\n\n(.+\n\n)?```")
    assert [name for name, text in PAGES.items() if not opening.match(text)] == []
    assert "README.md" in PYTHON


@pytest.mark.parametrize("page", PYTHON)
def test_the_python_example_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    exec(compile(PYTHON[page], page, "exec"), {"__name__": "__main__"})
