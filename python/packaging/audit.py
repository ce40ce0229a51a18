"""Writes the oldest policy that a wheel's binaries meet, by auditwheel: audit JOB OUTPUT."""

import json
import sys
import tempfile
from pathlib import Path

from auditwheel.error import NonPlatformWheelError
from auditwheel.wheel_abi import analyze_wheel_abi
from wheel.wheelfile import WheelFile


def audit(files: dict[str, str], provided: list[str]) -> dict[str, object]:
    """The "policy", which is "any" with no binaries, and the "outside" libraries that they need."""
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, "draft-0-py3-none-any.whl")
        with WheelFile(draft, "w", compression=0) as wheel:
            wheel.writestr("draft-0.dist-info/WHEEL", "")
            for path, source in files.items():
                wheel.writestr(path, Path(source).read_bytes())
        try:
            found = analyze_wheel_abi(
                None,
                None,
                draft,
                frozenset(provided),
                disable_isa_ext_check=False,
                allow_graft=False,
            )
        except NonPlatformWheelError:
            return {"policy": "any", "outside": []}
    return {
        "policy": found.overall_policy.name.removesuffix(f"_{found.policies.architecture.value}"),
        "outside": sorted(found.external_refs[found.policies.lowest.name].libs),
    }


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(audit(**json.loads(Path(sys.argv[1]).read_bytes()))))
