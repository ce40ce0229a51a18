"""`tools/bazel --locate`: installs what a repository rule needs, and prints its paths as JSON."""

from pathlib import Path

import hermetic
import launch
import packages
import rule_sets
from store import SetupError


def paths(arguments: list[str]) -> dict[str, Path]:
    match arguments:
        case ["rule_sets"]:
            return rule_sets.overrides()
        case ["python", *requirements]:
            packages.check_python()
            pinned = packages.python_environment()
            pip = packages.pip_of(pinned)
            chosen = packages.extended(pinned, Path(requirements[0])) if requirements else pinned
            return {"python": chosen / "bin/python", "headers": packages.headers(pip)}
        case ["hermetic_python", *requirements]:
            python = hermetic.Python()
            layers = python.layers(*map(Path, requirements))
            return {"cpython": python.folder, "headers": packages.headers(python.pip), **layers}
        case ["tools", *names]:
            return {name: launch.tool(name) for name in names}
        case ["hermetic_gcc"]:
            return {"gcc": hermetic.gcc()}
        case ["hermetic_cuda"]:
            return {"cuda": hermetic.cuda()}
    raise SetupError(f"--locate cannot find {' '.join(arguments)!r}.")
