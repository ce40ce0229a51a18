"""Writes the skeleton of a new operator in ops/NAME, and adds it to the catalogue."""

import argparse
import fcntl
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from opwright.contract.model import PLACEHOLDER
from opwright.contract.names import check_operator_name
from tools import catalogue, workspace
from tools.mkop.modules import ModuleScaffold
from tools.mkop.skeleton import KINDS, SPEC_FIELDS, TEMPLATES, skeleton, with_placeholders

_NOTE = f"{PLACEHOLDER}: a line for the release notes"
_OPTIONS = {
    "--backward": "write NAME_backward too, for the gradients",
    "--inplace": "have NAME_ write to the first argument, and NAME return its new value",
    "--seed": "take a seed, for random numbers",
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
    if options.bare or options.options:
        raise ValueError("--bare, --backward, --inplace and --seed do not go with modules.")
    name, root = options.name, workspace.root()
    scaffold = ModuleScaffold(TEMPLATES, root / catalogue.PATH.parent / name)
    if options.module is None:
        print(scaffold.start())
        return 0
    files = scaffold.module_files(options.module)
    if not scaffold.build_file:
        whole = scaffold.operator_files(with_placeholders(vars(options)))
        create(root, name, whole, _NOTE, joins=True)
        print(f"Wrote {', '.join(whole)} in ops/{name}, and an entry in {catalogue.PATH}.")
    print(scaffold.add(options.module, files))
    return 0


def _from_reference(options: argparse.Namespace) -> dict[str, str]:
    if not (options.source and options.example) or options.bare or options.options:
        raise ValueError(
            "--from needs --example, and takes no --bare, --backward, --inplace or --seed."
        )
    from tools.mkop.inferred import signature  # it is slow to import

    # This runs the user's code, which may need to be interrupted.
    blocked = signal.pthread_sigmask(signal.SIG_SETMASK, [])
    try:
        found, files = signature(options.source, options.example)
    except TypeError as error:
        raise ValueError(error) from error
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    spec = vars(options) | {"reference": options.reference or options.source.rpartition(".py:")[2]}
    return skeleton(options.name, found.variety, False, [], spec, found) | files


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
    for flag, hint in _OPTIONS.items():
        parser.add_argument(flag, action="append_const", const=flag, dest="options", help=hint)
    parser.set_defaults(options=[])
    parser.add_argument(
        "--from",
        dest="source",
        metavar="FUNCTION",
        help="start from this reference, as `opwright verify` names it, and from --example",
    )
    parser.add_argument("--example", metavar="PYTHON", help="its arguments: 'torch.randn(8, 64)'")
    for field, hint in SPEC_FIELDS.items():
        parser.add_argument(f"--{field}", metavar="TEXT", help=hint)
    options = parser.parse_args(arguments)
    name = options.name
    try:
        check_operator_name(name)
        if options.module is not None or options.kind == "modules":
            return _in_modules(options)
        if options.source or options.example:
            files = _from_reference(options)
        else:
            files = skeleton(name, options.kind, options.bare, options.options, vars(options))
        create(workspace.root(), name, files, _NOTE)
    except (ValueError, OSError) as error:
        print(f"mkop: {error}", file=sys.stderr)
        return 1
    print(f"Wrote {', '.join(files)} in ops/{name}, and an entry in {catalogue.PATH}.")
    print(f"Replace each {PLACEHOLDER}, then run:")
    print(f"  {workspace.BAZEL} test //ops/{name}:golden_test")
    if "--backward" in options.options:
        tests = f"//ops/{name}:{name}_backward_golden_test //ops/{name}:py_test"
        print(f"  {workspace.BAZEL} test {tests}")
    print(f"  {workspace.run_command('//tools:gate')} {name} --phase done")
    return 0


if __name__ == "__main__":
    # The work takes milliseconds, so an interruption can wait for it.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    sys.exit(main(sys.argv[1:]))
