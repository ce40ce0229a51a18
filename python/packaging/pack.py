"""Writes a wheel: pack WHEEL LISTING PYPROJECT. The listing maps paths in the wheel to files."""

import json
import stat
import sys
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipInfo

import tomllib
from wheel.wheelfile import WheelFile

_STUB_IMPORTS = """\
from collections.abc import Sequence
from typing import Any, Literal, overload

from numpy.typing import NDArray

from opwright.typing import PillowImage, Tensor, TensorT
"""


def _metadata(project: dict[str, Any], version: str, readme: str) -> str:
    fields = [
        "Metadata-Version: 2.1",
        f"Name: {project['name']}",
        f"Version: {version}",
        f"Summary: {project['description']}",
        f"Requires-Python: {project['requires-python']}",
        "Description-Content-Type: text/markdown",
        *(f"Requires-Dist: {requirement}" for requirement in project["dependencies"]),
    ]
    for extra, requirements in project["optional-dependencies"].items():
        fields += [
            f"Provides-Extra: {extra}",
            *(f'Requires-Dist: {r}; extra == "{extra}"' for r in requirements),
        ]
    return "\n".join([*fields, "", readme])


def main(output: Path, listing: Path, pyproject: Path) -> None:
    name, version, tag = output.stem.split("-", 2)
    project = tomllib.loads(pyproject.read_text())["project"]
    files = {
        path: Path(source).read_bytes()
        for path, source in sorted(json.loads(listing.read_bytes()).items())
    }
    if f'__version__ = "{version}"'.encode() not in files["opwright/__init__.py"]:
        sys.exit(
            f"python/BUILD.bazel gives the version {version}, and opwright/__init__.py another. "
            "Make them agree."
        )

    stubs = [files.pop(path) for path in list(files) if path.endswith("/binding.pyi")]
    files["opwright/ops.pyi"] = b"\n".join([_STUB_IMPORTS.encode(), *stubs])
    scripts = "".join(f"{script} = {function}\n" for script, function in project["scripts"].items())
    about = {
        "METADATA": _metadata(project, version, (pyproject.parent / project["readme"]).read_text()),
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: opwright\nRoot-Is-Purelib: false\nTag: {tag}\n",
        "entry_points.txt": f"[console_scripts]\n{scripts}",
    }
    files |= {f"{name}-{version}.dist-info/{file}": text.encode() for file, text in about.items()}

    with WheelFile(output, "w") as wheel:
        for path, data in files.items():
            entry = ZipInfo(path)
            entry.compress_type = ZIP_DEFLATED
            entry.external_attr = (
                stat.S_IFREG | (0o755 if data.startswith(b"\x7fELF") else 0o644)
            ) << 16
            wheel.writestr(entry, data)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
