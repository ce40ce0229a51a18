"""Runs a ResNet and a GPT-2 through the backend "opwright" and as exported C.

Exits with 1 unless both ways give eager torch's answers.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from examples.export import gpt2, resnet


def _run(options: argparse.Namespace, folder: Path) -> bool:
    verdicts = []
    if options.only != "gpt2":
        print(options.resnet, flush=True)
        verdicts.append(resnet.agrees(options.resnet, folder / "resnet"))
    if options.only != "resnet":
        print(options.gpt2, flush=True)
        verdicts.append(gpt2.agrees(options.gpt2, folder / "gpt2", options.prompt, options.tokens))
    return all(verdicts)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="tools/bazel run //examples/export --", description=__doc__
    )
    add, source = parser.add_argument, "or an absolute path (default: %(default)s)"
    add("--only", choices=["resnet", "gpt2"], help="leave the other out")
    add("--resnet", metavar="NAME", default=resnet.MODEL, help=source)
    add("--gpt2", metavar="NAME", default=gpt2.MODEL, help=source)
    add("--prompt", metavar="TEXT", default=gpt2.PROMPT, help="what GPT-2 continues")
    add("--tokens", type=int, default=24, help="how many to generate and compare")
    add("--out", metavar="DIR", help="keep the exported folders there")
    options = parser.parse_args(arguments)
    # `bazel run` starts the program elsewhere, and says where the user was.
    here = Path(os.environ.get("BUILD_WORKING_DIRECTORY", ".")).absolute()
    try:
        with tempfile.TemporaryDirectory() as temporary:
            return 0 if _run(options, here / (options.out or temporary)) else 1
    except (OSError, ValueError) as error:
        print(f"export: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
