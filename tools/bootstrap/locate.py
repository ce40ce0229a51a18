"""`tools/bazel --locate`: installs what a repository rule needs, and prints its paths as JSON."""

import json
from pathlib import Path

import packages
import rule_sets
from store import SetupError, say


def _python(requirements: list[str]) -> dict[str, Path]:
    packages.check_python()
    pinned = packages.python_environment()
    chosen = packages.extended(pinned, Path(requirements[0])) if requirements else pinned
    return {"python": chosen / "bin/python", "headers": packages.headers(pinned)}


def main(arguments: list[str]) -> int:
    try:
        match arguments:
            case ["rule_sets"]:
                paths = rule_sets.overrides()
            case ["python", *requirements]:
                paths = _python(requirements)
            case _:
                raise SetupError("--locate takes rule_sets, or python and a requirements file.")
    except (SetupError, OSError) as error:
        say(str(error))
        return 1
    print(json.dumps(paths, default=str))
    return 0
