"""Writes the facts that tie a benchmark to a build: the sources' hashes, and nvcc's version."""

import argparse
import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path

from tools.generate.uses import used_files


def source_hash(paths: Iterable[Path]) -> str:
    # A checkout's line endings are no part of the source, nor is the folder that Bazel gives it.
    files = sorted((path.name, path.read_bytes().replace(b"\r\n", b"\n")) for path in paths)
    digest = hashlib.sha256()
    for name, text in files:
        digest.update(b"\0".join([name.encode(), text, b""]))
    return digest.hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("listing", type=Path, help="gets the files that each hash covers")
    parser.add_argument("nvcc_version", type=Path)
    for files in ("cpu", "cuda", "own", "runtime"):
        parser.add_argument(f"--{files}", type=Path, nargs="*", default=[])
    options = parser.parse_args()
    used = {
        device: used_files(units, options.own, options.runtime)
        for device, units in {"cpu": options.cpu, "cuda": options.cuda}.items()
    }
    nvcc = re.search(r"V(\d[\d.]*)", options.nvcc_version.read_text())
    facts = {device: source_hash(files) for device, files in used.items()}
    options.output.write_text(json.dumps(facts | {"nvcc": f"nvcc {nvcc[1]}" if nvcc else ""}))
    listing = {device: sorted(map(str, files)) for device, files in used.items()}
    options.listing.write_text(json.dumps(listing, indent=1))


if __name__ == "__main__":
    main()
