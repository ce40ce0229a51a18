"""Writes files of a dist-info folder: describe PYPROJECT VERSION FILE..."""

import sys
from pathlib import Path
from typing import Any

import tomllib


def describe(project: dict[str, Any], version: str) -> dict[str, str]:
    """The text of each file, by its name."""
    fields = [
        "Metadata-Version: 2.1",
        f"Name: {project['name']}",
        f"Version: {version}",
        f"Summary: {project['description']}",
        f"Requires-Python: {project['requires-python']}",
        *(f"Requires-Dist: {requirement}" for requirement in project["dependencies"]),
    ]
    for extra, requirements in project["optional-dependencies"].items():
        fields += [
            f"Provides-Extra: {extra}",
            *(f'Requires-Dist: {r}; extra == "{extra}"' for r in requirements),
        ]
    points = []
    for group, members in {
        "console_scripts": project["scripts"],
        **project["entry-points"],
    }.items():
        points += [f"[{group}]", *(f"{name} = {target}" for name, target in members.items())]
    return {"METADATA": "\n".join([*fields, ""]), "entry_points.txt": "\n".join([*points, ""])}


if __name__ == "__main__":
    texts = describe(tomllib.loads(Path(sys.argv[1]).read_text())["project"], sys.argv[2])
    for output in map(Path, sys.argv[3:]):
        output.write_text(texts[output.name])
