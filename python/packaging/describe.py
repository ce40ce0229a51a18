"""Writes files of a dist-info folder: describe PYPROJECT PACKAGE_INIT FILE...

The build backend uses this too, with nothing installed but a reader of TOML.
"""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Project = dict[str, Any]

_TEXTS = {
    "name": "Name",
    "version": "Version",
    "description": "Summary",
    "license": "License-Expression",
    "requires-python": "Requires-Python",
}
_LISTS = {"classifiers": "Classifier", "dependencies": "Requires-Dist"}
_PEOPLE = {"authors": "Author", "maintainers": "Maintainer"}
_SCRIPTS = {"scripts": "console_scripts", "gui-scripts": "gui_scripts"}
_TABLES = ["urls", "optional-dependencies", "entry-points", *_SCRIPTS]
_TYPES = (
    dict.fromkeys([*_TEXTS, "readme"], str)
    | dict.fromkeys([*_LISTS, *_PEOPLE, "keywords", "license-files", "dynamic"], list)
    | dict.fromkeys(_TABLES, dict)
)
_CONTENT_TYPES = {".md": "text/markdown", ".rst": "text/x-rst"}


def read_project(pyproject: Path) -> Project:
    return tomllib.loads(pyproject.read_text(encoding="utf-8")).get("project", {})


def read_version(package_init: Path) -> str:
    text = package_init.read_text(encoding="utf-8")
    if not (line := re.search(r'^__version__ = "(.+)"$', text, re.MULTILINE)):
        raise ValueError(f'{package_init} has no line `__version__ = "..."`')
    return line[1]


def _fields(project: Project) -> Iterator[tuple[str, str]]:
    yield "Metadata-Version", "2.4"
    yield from ((field, project[key]) for key, field in _TEXTS.items() if project.get(key))
    for key, field in _PEOPLE.items():
        people = project.get(key, [])
        if names := [person["name"] for person in people if "email" not in person]:
            yield field, ", ".join(names)
        if mails := [f"{p.get('name', '')} <{p['email']}>".strip() for p in people if "email" in p]:
            yield f"{field}-email", ", ".join(mails)
    if project.get("keywords"):
        yield "Keywords", ",".join(project["keywords"])
    yield from (
        ("Project-URL", f"{label}, {url}") for label, url in project.get("urls", {}).items()
    )
    yield from ((field, item) for key, field in _LISTS.items() for item in project.get(key, []))
    for extra, requirements in sorted(project.get("optional-dependencies", {}).items()):
        yield "Provides-Extra", extra
        for requirement in requirements:
            needed, _, marker = requirement.partition(";")
            also = f"({marker.strip()}) and " if marker else ""
            yield "Requires-Dist", f'{needed.strip()} ; {also}extra == "{extra}"'


def _lines(lines: Sequence[str]) -> str:
    for line in lines:
        if len(line.splitlines()) > 1:
            raise ValueError(f"{line!r} has a line break. Put long text in the readme.")
    return "".join(f"{line}\n" for line in lines)


def describe(
    project: Project, readme: Path | None = None, licenses: Sequence[str] = ()
) -> dict[str, str]:
    """The text of each file, by its name. Raises ValueError for a table that it cannot express."""
    for key, value in project.items():
        if key not in _TYPES:
            raise ValueError(f"the project has a key {key!r}; supported: {', '.join(_TYPES)}")
        if not isinstance(value, _TYPES[key]):
            raise ValueError(f"the project's {key} is {value!r}; expected a {_TYPES[key].__name__}")
    fields = [*_fields(project), *(("License-File", path) for path in sorted(licenses))]
    body = ""
    if readme:
        fields.append(("Description-Content-Type", _CONTENT_TYPES.get(readme.suffix, "text/plain")))
        body = "\n" + readme.read_text(encoding="utf-8")

    groups = {group: project[key] for key, group in _SCRIPTS.items() if key in project}
    points = []
    for group, members in sorted((groups | project.get("entry-points", {})).items()):
        points += [f"[{group}]", *(f"{name} = {target}" for name, target in members.items())]
    texts = {"METADATA": _lines([f"{field}: {value}" for field, value in fields]) + body}
    return texts | ({"entry_points.txt": _lines(points)} if points else {})


def main(pyproject: Path, package_init: Path, *outputs: Path) -> None:
    version = read_version(package_init)
    texts = describe(read_project(pyproject) | {"version": version})
    for output in outputs:
        if not output.parent.name.endswith(f"-{version}.dist-info"):
            sys.exit(f"{package_init} has the version {version}. Put that in python/release.bzl.")
        output.write_text(texts[output.name], encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
