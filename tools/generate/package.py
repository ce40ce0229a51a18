"""Writes the files of an op_wheel that are no operator's: package JOB OUTPUT..."""

import json
import sys
from pathlib import Path
from typing import Any

import opwright
from opwright.contract.errors import FieldError
from opwright.contract.manifest import ENTRY_POINTS, Manifest, Runtime
from opwright.contract.names import check_wheel_names

_INIT = '''\
"""`{package}.ops` has the operators. With torch, they are `torch.ops.{namespace}` too."""

from {package} import ops

__all__ = ["ops"]
__version__ = {version!r}
'''
_OPS = '''\
"""The operators. Each takes torch tensors, NumPy arrays or any DLPack producer, without a copy."""

try:
    from opwright.extension import load as _load
except ModuleNotFoundError as error:
    if error.name not in ("opwright", "opwright.extension"):
        raise
    raise ImportError(
        "{package} was built for {runtime}, and the opwright here is missing or older. Install "
        "that one."
    ) from None

__all__ = _load(globals())
'''


def generate(job: dict[str, Any]) -> dict[str, str]:
    """Each file's text, by its name."""
    check_wheel_names(job["package"], job["namespace"], job["distribution"])
    requirements = [f"opwright~={opwright.__version__}", *job["requires"]]
    return {
        "__init__.py": _INIT.format(**job),
        "ops.py": _OPS.format(**job, runtime=Runtime()),
        "py.typed": "",
        "manifest.json": Manifest(job["namespace"], job["operators"]).to_json(),
        "pyproject.toml": (
            '[project]\nrequires-python = ">=3.10"\n'
            f"dependencies = {json.dumps(requirements, ensure_ascii=False)}\n"
            f'[project.entry-points."{ENTRY_POINTS}"]\n{job["namespace"]} = "{job["package"]}"\n'
        ),
    }


def main(listing: Path, *outputs: Path) -> None:
    job = json.loads(listing.read_bytes())
    try:
        files = generate(job)
    except FieldError as error:
        sys.exit(f"error: op_wheel {job['label']}: {error.problem}.\n  Fix: {error.fix}.")
    for path in outputs:
        path.write_text(files[path.name], encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
