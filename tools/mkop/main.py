"""Writes the skeleton of a new operator in ops/NAME, and adds it to the catalogue."""

import argparse
import fcntl
import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import jinja2

from opwright.contract.model import PLACEHOLDER
from opwright.contract.names import check_operator_name
from tools import catalogue

KINDS = ("unary", "binary", "rowwise", "image", "custom")
_SPEC_FIELDS = {
    "brief": "one sentence on what it computes",
    "reference": "the function or formula that it follows",
    "approval": "where this specification was agreed",
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def _starlark(text: str) -> str:
    return json.dumps(
        "".join(char if char.isprintable() else " " for char in text), ensure_ascii=False
    )


def skeleton(name: str, kind: str, bare: bool, spec: dict[str, str]) -> dict[str, str]:
    """Each file's name and text."""
    fields = {
        field: _starlark(spec.get(field) or f"{PLACEHOLDER}: {hint}")
        for field, hint in _SPEC_FIELDS.items()
    }
    tensors = ["a", "b"] if kind == "binary" else ["x"]
    files = ["BUILD.bazel", "kernel.c", "reference.py", "peers.py"] + ["kernel.cu"] * (
        kind not in ("unary", "binary")
    )
    context = {
        "name": name,
        "kind": kind,
        "bare": bare,
        "tensors": tensors,
        "todo": PLACEHOLDER,
        **fields,
    }
    return {file: _TEMPLATES.get_template(f"{file}.j2").render(context) for file in files}


def _check_free(ops: Path, name: str, listed: dict[str, str]) -> None:
    if os.path.lexists(ops / name):
        raise ValueError(f"ops/{name} exists already. Choose another name, or delete it.")
    if name in listed:
        raise ValueError(
            f"{name} is in {catalogue.PATH} already. Choose another name, or remove it there."
        )
    for other in listed:
        rest = name.removeprefix(f"{other}_")
        if rest != name and (rest == "backward" or (ops / other / f"{rest}_kernel.c").exists()):
            raise ValueError(
                f"{name} belongs to ops/{other}, as a second op_library. Choose another name."
            )


def create(workspace: Path, name: str, files: dict[str, str], note: str) -> None:
    """Both the folder and the catalogue's entry appear, or neither does."""
    listing = workspace / catalogue.PATH
    ops = listing.parent
    lock = os.open(ops, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        _check_free(ops, name, catalogue.read(listing))
        extended = catalogue.with_entry(listing.read_bytes().decode(), name, note)
        with tempfile.TemporaryDirectory(dir=ops, prefix=".mkop-") as temporary:
            draft = Path(temporary)
            (draft / name).mkdir()
            for file, text in files.items():
                (draft / name / file).write_text(text, encoding="utf-8")
            (draft / listing.name).write_bytes(extended.encode())
            shutil.copymode(listing, draft / listing.name)
            (draft / name).rename(ops / name)
            try:
                (draft / listing.name).replace(listing)
            except OSError:
                shutil.rmtree(ops / name)
                raise
    finally:
        os.close(lock)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="tools/bazel run //tools:mkop --", description=__doc__)
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--kind", choices=KINDS, default="unary")
    parser.add_argument(
        "--bare",
        action="store_true",
        help="leave the contract open too, for someone else to fill in",
    )
    for field, hint in _SPEC_FIELDS.items():
        parser.add_argument(f"--{field}", metavar="TEXT", help=hint)
    options = parser.parse_args(arguments)
    name = options.name
    try:
        check_operator_name(name)
        files = skeleton(name, options.kind, options.bare, vars(options))
        create(
            Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", ".")),
            name,
            files,
            f"{PLACEHOLDER}: a line for the release notes",
        )
    except (ValueError, OSError) as error:
        print(f"mkop: {error}", file=sys.stderr)
        return 1
    print(f"Wrote {', '.join(files)} in ops/{name}, and an entry in {catalogue.PATH}.")
    print(f"Replace each {PLACEHOLDER}, then run:")
    print(f"  tools/bazel test //ops/{name}:golden_test")
    print(f"  tools/bazel run //tools:gate -- {name} --phase done")
    return 0


if __name__ == "__main__":
    # The work takes milliseconds, so an interruption can wait for it.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    sys.exit(main(sys.argv[1:]))
