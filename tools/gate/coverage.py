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
from tools.gate.subject import Subject
from tools.gate.workshop import Workshop


def _counts(subject: Subject, folder: Path) -> dict[tuple[str, int], int]:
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


def line_counts(evidence: Evidence) -> dict[tuple[str, int], int]:
    """How often each line of the author's C files ran. The matrix runs only until all have.

    Most lines serve every dtype, so the first comes alone. Last, large cases run on many threads.
    """
    subject, contract = evidence.subject, evidence.contract
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        Workshop(subject, folder, ["-O0", "--coverage"]).build_cpu(contract.dtypes)
        stages = [(contract.dtypes[:1], 1), (contract.dtypes[1:], 1), (contract.dtypes, 5)]
        for dtypes, threads in stages:
            runner = Runner(contract, replace(evidence.build("native"), folder=folder))
            target = Target("baseline", runner, Settings(threads=threads), large_only=threads > 1)
            golden = evidence.golden([target])
            for dtype in dtypes:
                golden.run(evidence.cases(dtype))
            runner.close()
            if all((counts := _counts(subject, folder)).values()):
                break
    return counts
