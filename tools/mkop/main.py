"""Writes the skeleton of a new operator in ops/NAME, and adds it to the catalogue."""

import argparse
import fcntl
import json
import os
import shutil
import signal
import sys
import tempfile
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from opwright.contract.model import PLACEHOLDER
from opwright.contract.names import check_operator_name
from tools import catalogue, workspace
from tools.generate.rendering import templates_in
from tools.mkop.modules import ModuleScaffold

KINDS = ("unary", "binary", "rowwise", "image", "custom")
_NOTE = f"{PLACEHOLDER}: a line for the release notes"
_SPEC_FIELDS = {
    "brief": "one sentence on what it computes",
    "reference": "the function or formula that it follows",
    "approval": "where this specification was agreed",
}
_TEMPLATES = templates_in(Path(__file__).parent / "templates")


def _starlark(text: str) -> str:
    return json.dumps(
        "".join(char if char.isprintable() else " " for char in text), ensure_ascii=False
    )


def _each(names: Sequence[str], pattern: str) -> str:
    return ", ".join(map(pattern.format, names))


def _declare(function: str, parameters: str) -> str:
    """A C function's head, in lines as clang-format would fill them."""
    items = f"{function}({parameters})".replace(" ", "\0").replace(",\0", ", ")
    indent = " " * (len(function) + 1)
    return textwrap.fill(items, 98, subsequent_indent=indent).replace("\0", " ")


_TEMPLATES.filters |= {"each": _each, "starlark": _starlark}
_TEMPLATES.globals |= {
    "declare": _declare,
    "own": workspace.own_file,
    "repository": workspace.REPOSITORY,
}


@dataclass(frozen=True)
class Operator:
    """One op_library of the new package."""

    name: str
    stem: str  # before the name of each of its files
    kind: str  # as the contract has it
    tensors: tuple[str, ...]
    results: tuple[str, ...]
    brief: str  # in Starlark, as is `reference`
    reference: str

    @property
    def files(self) -> list[str]:
        return ["kernel.c", "reference.py", "peers.py"] + ["kernel.cu"] * (
            self.kind != "elementwise"
        )

    @property
    def schema(self) -> str:
        results = f"({_each(self.results, 'Tensor {}')})" if len(self.results) > 1 else "Tensor"
        return f"({_each(self.tensors, 'Tensor {}')}) -> {results}"

    def returns(self, tensor: str) -> str:
        """The Python type of its results."""
        return f"tuple[{_each(self.results, tensor)}]" if len(self.results) > 1 else tensor


def _backward_of(forward: Operator, reference: str) -> Operator:
    if forward.kind == "image":
        raise ValueError(
            "an image operator has no gradients. Drop --backward, or use --kind custom."
        )
    name, is_binary = f"{forward.name}_backward", len(forward.tensors) > 1
    check_operator_name(name)
    inputs = " and ".join(f"`{tensor}`" for tensor in forward.tensors)
    return Operator(
        name=name,
        stem="backward_",
        # The gradient of an operand that was broadcast is a sum, which is not elementwise.
        kind="custom" if is_binary else forward.kind,
        tensors=("grad", *forward.tensors),
        results=tuple(f"grad_{tensor}" for tensor in forward.tensors) if is_binary else ("out",),
        brief=_starlark(
            f"The gradient{'s' * is_binary} of {forward.name} with respect to {inputs}, given that "
            "of its result."
        ),
        reference=_starlark(f"the derivative of {reference}"),
    )


def _with_placeholders(spec: dict[str, str]) -> dict[str, str]:
    return {
        field: spec.get(field) or f"{PLACEHOLDER}: {hint}" for field, hint in _SPEC_FIELDS.items()
    }


def skeleton(
    name: str, kind: str, bare: bool, backward: bool, spec: dict[str, str]
) -> dict[str, str]:
    """Each file's name and text."""
    texts = _with_placeholders(spec)
    forward = Operator(
        name=name,
        stem="",
        kind="elementwise" if kind in ("unary", "binary") else kind,
        tensors=("a", "b") if kind == "binary" else ("x",),
        results=("out",),
        brief=_starlark(texts["brief"]),
        reference=_starlark(texts["reference"]),
    )
    operators = [forward, _backward_of(forward, texts["reference"])] if backward else [forward]

    def render(file: str, **context: object) -> str:
        return _TEMPLATES.get_template(f"{file}.j2").render(todo=PLACEHOLDER, **context)

    build = render(
        "BUILD.bazel", operators=operators, bare=bare, approval=_starlark(texts["approval"])
    )
    return {"BUILD.bazel": build} | {
        op.stem + file: render(file, op=op) for op in operators for file in op.files
    }


def _check_free(ops: Path, name: str, listed: dict[str, str], joins: bool = False) -> None:
    if os.path.lexists(ops / name) and not joins:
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


def create(root: Path, name: str, files: dict[str, str], note: str, joins: bool = False) -> None:
    """Both the files and the catalogue's entry appear, or neither does.

    With `joins`, the folder exists, and has none of those files.
    """
    listing = root / catalogue.PATH
    ops = listing.parent
    ops.mkdir(exist_ok=True)
    lock = os.open(ops, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.lexists(listing):
            listing.write_text(catalogue.EMPTY)
        _check_free(ops, name, catalogue.read(listing), joins)
        extended = catalogue.with_entry(listing.read_bytes().decode(), name, note)
        with tempfile.TemporaryDirectory(dir=ops, prefix=".mkop-") as temporary:
            draft = Path(temporary)
            (draft / name).mkdir()
            for file, text in files.items():
                (draft / name / file).write_text(text, encoding="utf-8")
            (draft / listing.name).write_bytes(extended.encode())
            shutil.copymode(listing, draft / listing.name)
            moved = []
            try:
                for path in [Path(name, file) for file in files] if joins else [Path(name)]:
                    (draft / path).rename(ops / path)
                    moved.append(path)
                (draft / listing.name).replace(listing)
            except OSError:
                for path in moved:
                    (ops / path).rename(draft / path)
                raise
    finally:
        os.close(lock)


def _in_modules(options: argparse.Namespace) -> int:
    if options.bare or options.backward:
        raise ValueError("--bare and --backward do not go with modules.")
    name, root = options.name, workspace.root()
    scaffold = ModuleScaffold(_TEMPLATES, root / catalogue.PATH.parent / name)
    if options.module is None:
        print(scaffold.start())
        return 0
    files = scaffold.module_files(options.module)
    if not scaffold.build_file:
        whole = scaffold.operator_files(_with_placeholders(vars(options)))
        create(root, name, whole, _NOTE, joins=True)
        print(f"Wrote {', '.join(whole)} in ops/{name}, and an entry in {catalogue.PATH}.")
    print(scaffold.add(options.module, files))
    return 0


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog=workspace.run_command("//tools:mkop"), description=__doc__
    )
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--kind", choices=[*KINDS, "modules"], default="unary")
    parser.add_argument(
        "--module",
        type=int,
        metavar="K",
        help="write the files of that module of ops/NAME's module file",
    )
    parser.add_argument(
        "--bare",
        action="store_true",
        help="leave the contract open too, for someone else to fill in",
    )
    parser.add_argument(
        "--backward", action="store_true", help="write NAME_backward too, for the gradients"
    )
    for field, hint in _SPEC_FIELDS.items():
        parser.add_argument(f"--{field}", metavar="TEXT", help=hint)
    options = parser.parse_args(arguments)
    name = options.name
    try:
        check_operator_name(name)
        if options.module is not None or options.kind == "modules":
            return _in_modules(options)
        files = skeleton(name, options.kind, options.bare, options.backward, vars(options))
        create(workspace.root(), name, files, _NOTE)
    except (ValueError, OSError) as error:
        print(f"mkop: {error}", file=sys.stderr)
        return 1
    print(f"Wrote {', '.join(files)} in ops/{name}, and an entry in {catalogue.PATH}.")
    print(f"Replace each {PLACEHOLDER}, then run:")
    print(f"  {workspace.BAZEL} test //ops/{name}:golden_test")
    if options.backward:
        tests = f"//ops/{name}:{name}_backward_golden_test //ops/{name}:py_test"
        print(f"  {workspace.BAZEL} test {tests}")
    print(f"  {workspace.run_command('//tools:gate')} {name} --phase done")
    return 0


if __name__ == "__main__":
    # The work takes milliseconds, so an interruption can wait for it.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    sys.exit(main(sys.argv[1:]))
