"""Imports benchmark runs as an operator's baselines. Nothing else writes baselines.json."""

import argparse
import os
import sys
from pathlib import Path

from opwright import registry
from opwright.bench import artifact, baselines
from opwright.bench.options import user_path


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="tools/bazel run //bench:update_baseline --", description=__doc__
    )
    parser.add_argument(
        "--from",
        dest="source",
        type=user_path,
        required=True,
        metavar="DIR",
        help="a benchmark's --out",
    )
    parser.add_argument(
        "--op",
        action="append",
        required=True,
        metavar="NAME",
        help="with its backward operator; may be repeated",
    )
    options = parser.parse_args(arguments)
    workspace = Path(os.environ["BUILD_WORKSPACE_DIRECTORY"])
    try:
        imports = []
        for entry in registry.select(options.op):
            path = workspace / entry.contract.file("baselines.json")
            for run in artifact.load_folder(options.source, [entry.name]):
                baselines.check_importable(run, entry.contract, entry.build_facts[run.sku.device])
                baselines.entries(
                    path
                )  # a damaged file stops the import before anything is written
                imports.append((path, run))
        for path, run in imports:
            baselines.store(path, run)
            print(f"{path.relative_to(workspace)}: imported {run.sku.id}")
    except (ValueError, OSError) as error:
        print(f"update_baseline: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
