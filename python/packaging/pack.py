"""Writes a wheel: pack JOB WHEEL. The rule in wheel.bzl writes the job."""

import json
import os
import stat
import sys
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipInfo

from packaging.metadata import InvalidMetadata, Metadata
from packaging.version import Version
from wheel.wheelfile import WheelFile

from describe import describe, read_project

_STUB_IMPORTS = b"""\
from collections.abc import Sequence
from typing import Any, Literal, overload

from numpy.typing import NDArray

from opwright.typing import PillowImage, Tensor, TensorT
"""
_ELF = b"\x7fELF"


def _glibc(policy: str) -> tuple[int, ...]:
    return tuple(map(int, policy.split("_")[1:3]))


def _check_platform(platform: str, job: dict[str, Any]) -> None:
    """The tag may ask for a newer system than the binaries need, but never an older one."""
    audit = json.loads(Path(job["audited"]).read_bytes())
    met = audit["policy"]
    if met == "any" or platform.startswith("linux_"):
        return
    if platform.split("_")[0] != met.split("_")[0] or _glibc(platform) < _glibc(met):
        outside = f", since they need {', '.join(audit['outside'])}" if audit["outside"] else ""
        raise ValueError(
            f"its tag is {platform}, and auditwheel finds that its binaries meet only {met}"
            f"{outside}. Build with --{job['policy_flag']}={met}."
        )


def _dist_info(job: dict[str, Any], tag: str) -> dict[str, bytes]:
    version = job["version"]
    if str(Version(version)) != version:
        raise ValueError(f"the version {version} is not in normal form. Write {Version(version)}.")
    project = read_project(Path(job["pyproject"])) if job["pyproject"] else {}
    project |= job["project"] | {"name": job["distribution"], "version": version}
    texts = describe(project, job["readme"] and Path(job["readme"]), list(job["license_files"]))
    try:
        Metadata.from_email(texts["METADATA"])
    except Exception as group:  # an ExceptionGroup, which Python 3.10 lacks
        faults: list[InvalidMetadata] = getattr(group, "exceptions", [group])
        raise ValueError(f"its metadata is invalid: {'; '.join(map(str, faults))}") from None
    texts["WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: opwright\nRoot-Is-Purelib: false\nTag: {tag}\n"
    )
    licenses = {
        f"licenses/{name}": Path(file).read_bytes() for name, file in job["license_files"].items()
    }
    return licenses | {name: text.encode() for name, text in texts.items()}


def pack(job: dict[str, Any], output: Path) -> None:
    name, version, tag = output.stem.split("-", 2)
    _check_platform(tag.rpartition("-")[2], job)
    files = {path: Path(source).read_bytes() for path, source in sorted(job["files"].items())}
    for path, data in files.items():
        if data.startswith(_ELF) and path not in job["binaries"]:
            raise ValueError(f"{path} is a binary, but was not audited. End its name in .so.")
    if job["stubs"]:
        stubs = [files.pop(path) for path in list(files) if path.endswith("/binding.pyi")]
        files[job["stubs"]] = b"\n".join([_STUB_IMPORTS, *stubs])
    about = {f"{name}-{version}.dist-info/{n}": data for n, data in _dist_info(job, tag).items()}

    # An entry has no time, and its mode comes from its contents and not from the umask.
    with WheelFile(output, "w") as wheel:
        for path, data in [*sorted(files.items()), *sorted(about.items())]:
            entry = ZipInfo(path)
            entry.compress_type = ZIP_DEFLATED
            entry.external_attr = (stat.S_IFREG | (0o755 if data.startswith(_ELF) else 0o644)) << 16
            wheel.writestr(entry, data)


if __name__ == "__main__":
    listing, output = map(Path, sys.argv[1:])
    os.environ["SOURCE_DATE_EPOCH"] = "0"  # WheelFile dates its RECORD by this, or by the clock
    try:
        pack(json.loads(listing.read_bytes()), output)
    except ValueError as error:
        sys.exit(f"error: {output.name}: {error}")
