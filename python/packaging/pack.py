"""Writes a wheel: pack WHEEL LISTING README. The listing maps paths in the wheel to files."""

import json
import stat
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipInfo

from wheel.wheelfile import WheelFile

_STUB_IMPORTS = """\
from collections.abc import Sequence
from typing import Any, Literal, overload

from numpy.typing import NDArray

from opwright.typing import PillowImage, Tensor, TensorT
"""


def main(output: Path, listing: Path, readme: Path) -> None:
    name, version, tag = output.stem.split("-", 2)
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
    about = f"{name}-{version}.dist-info/"
    files[about + "METADATA"] += (
        b"Description-Content-Type: text/markdown\n\n" + readme.read_bytes()
    )
    files[about + "WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: opwright\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )

    with WheelFile(output, "w") as wheel:
        for path, data in sorted(files.items(), key=lambda item: item[0].startswith(about)):
            entry = ZipInfo(path)
            entry.compress_type = ZIP_DEFLATED
            entry.external_attr = (
                stat.S_IFREG | (0o755 if data.startswith(b"\x7fELF") else 0o644)
            ) << 16
            wheel.writestr(entry, data)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
