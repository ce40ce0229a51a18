"""Prints where Bazel has put the package and its operators, for the root's conftest.py."""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    workspace = Path(__file__).parents[1]
    path = [folder for folder in sys.path if workspace in Path(folder).parents]
    facts = {"abi": sys.implementation.cache_tag, "runfiles": str(workspace.parent), "path": path}
    print(json.dumps(facts))
