"""Runs the real kernels of modules 1 to K and the references of the rest, and names the first
faulty module. Exits with 1 if there is one, and with 2 if nothing could be run.
"""

import argparse
import json
import sys

from opwright.files import user_path, write_atomically
from opwright.modules import composition, prefix, prefix_text
from tools.modules.built import Built

_VARIANTS = {"cpu": "native", "emulated": "emulated", "cuda": "gpu"}


def main(arguments: list[str]) -> int:
    built = Built.of_environment()
    parser = argparse.ArgumentParser(prog="tools/bazel run :prefix --", description=__doc__)
    add = parser.add_argument
    add("--up-to", type=int, metavar="K", help="the last real kernel (default: the last written)")
    add("--device", choices=list(_VARIANTS), default="cpu", help="cuda needs --config=gpu")
    add("--format", choices=["text", "json"], default="text")
    add("--json", type=user_path, metavar="FILE", help="write the JSON there too")
    options = parser.parse_args(arguments)
    try:
        if not built.has(_VARIANTS[options.device]):
            raise ValueError(f"--device {options.device} needs CUDA kernels, and cuda --config=gpu")
        # Against references that disagree among themselves, any kernel would be blamed.
        composition.compose(built.subject).raise_errors()
        with built.targets([_VARIANTS[options.device]]) as targets:
            report = prefix.evaluate(built.subject, targets, options.up_to)
        record = json.dumps(prefix_text.to_json(report), indent=1)
        print(record if options.format == "json" else prefix_text.table(report))
        if options.json:
            write_atomically(options.json, record + "\n")
    except (ValueError, OSError) as error:
        print(f"prefix: {error}", file=sys.stderr)
        return 2
    return int(report.faulty is not None)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
