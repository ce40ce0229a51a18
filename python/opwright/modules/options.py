"""The command line of `opwright modules`. It imports nothing heavy, so that --help is quick."""

import argparse
import importlib

from opwright.files import user_path

_COMMANDS = {
    "check": "report every fault of a module file, with its line and its fix",
    "compose": "wire the references beside the file, and compare them with reference.py",
    "diff": "say which modules a revised file forces to merge or be redone",
    "memory": "write the generated sections of the MEMORY.md beside the file",
}


def _run(options: argparse.Namespace) -> int:
    command = importlib.import_module("opwright.modules.command")
    return int(getattr(command, f"run_{options.action}")(options))


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=_run)
    actions = parser.add_subparsers(required=True, dest="action", metavar="ACTION")
    check, compose, diff, memory = (
        actions.add_parser(name, help=text, description=text) for name, text in _COMMANDS.items()
    )
    for command in (check, compose, memory):
        command.add_argument("file", type=user_path, metavar="FILE")
    for name in ("old", "new"):
        diff.add_argument(name, type=user_path, metavar=name.upper())
    add = check.add_argument
    add("--reference", type=user_path, metavar="PY", help="run this, to check the final outputs")
    add("--function", default="reference", metavar="NAME", help="its function (default: reference)")
    add("--torch", action="store_true", help="give it torch tensors of the declared dtypes")
    for command in (check, compose, diff):
        add = command.add_argument
        add("--format", choices=["text", "json"], default="text")
        add("--record", action="store_true", help="note a revision or a rejection in MEMORY.md")
        add(
            "--memory",
            type=user_path,
            metavar="MD",
            help="that file, if not beside the module file",
        )
