"""Runs Python, with this build of Opwright, in the environment that has torchvision.

OPWRIGHT_TORCHVISION is that environment's interpreter. docs/transforms.md says how to make it.
"""

import os
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    python = os.environ.get("OPWRIGHT_TORCHVISION")
    if not python:
        sys.exit("Set OPWRIGHT_TORCHVISION to a Python with torchvision: see docs/transforms.md")
    query = [python, "-c", "import sys; print(sys.implementation.cache_tag)"]
    theirs, ours = subprocess.check_output(query, text=True).strip(), sys.implementation.cache_tag
    if theirs != ours:
        sys.exit(f"{python} is {theirs}, and Opwright was built for {ours}")
    workspace = Path(__file__).parents[1]
    path = os.pathsep.join(each for each in sys.path if workspace in Path(each).parents)
    os.execve(python, [python, "-B", *sys.argv[1:]], os.environ | {"PYTHONPATH": path})
