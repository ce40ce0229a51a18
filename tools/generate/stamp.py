"""Writes the facts that tie a benchmark to a build: the kernels' hashes, and nvcc's version."""

import argparse
import hashlib
import json
import re
from pathlib import Path


def source_hash(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(paths, key=lambda path: path.name):
        # A checkout's line endings are no part of the source.
        digest.update(
            b"\0".join([path.name.encode(), path.read_bytes().replace(b"\r\n", b"\n"), b""])
        )
    return digest.hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("nvcc_version", type=Path)
    parser.add_argument("--cpu", type=Path, nargs="*", default=[])
    parser.add_argument("--cuda", type=Path, nargs="*", default=[])
    options = parser.parse_args()
    nvcc = re.search(r"V(\d[\d.]*)", options.nvcc_version.read_text())
    facts = {
        "cpu": source_hash(options.cpu),
        "cuda": source_hash(options.cuda),
        "nvcc": f"nvcc {nvcc[1]}" if nvcc else "",
    }
    options.output.write_text(json.dumps(facts))


if __name__ == "__main__":
    main()
