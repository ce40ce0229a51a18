"""Which lines of a kernel the matrix runs, by gcov."""

import json
import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from opwright.testing.runner import Runner, Settings
from opwright.testing.targets import Target
from tools.gate.evidence import Evidence
from tools.gate.workshop import Workshop


def line_counts(evidence: Evidence) -> dict[tuple[str, int], int]:
    """How often each line of the author's C files ran, in all dtypes together."""
    subject, contract = evidence.subject, evidence.contract
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        Workshop(subject, folder, ["-O0", "--coverage"]).build_cpu(contract.dtypes)
        runner = Runner(contract, replace(evidence.build("native"), folder=folder))
        golden = evidence.golden([Target("baseline", runner, Settings())])
        for dtype in contract.dtypes:
            golden.run(evidence.cases(dtype))
        runner.close()

        counts: dict[tuple[str, int], int] = {}
        for notes in sorted(folder.glob("*.gcno")):
            listing = subprocess.run(
                ["gcov", "--json-format", "--stdout", notes],
                cwd=folder,
                capture_output=True,
                check=True,
            )
            for file in json.loads(listing.stdout)["files"]:
                path = os.path.relpath(folder / file["file"], folder)
                for line in file["lines"] if path in subject.cpu_sources else ():
                    place = (path, line["line_number"])
                    counts[place] = counts.get(place, 0) + line["count"]
    return dict(sorted(counts.items()))
