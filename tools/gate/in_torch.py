"""All that the gate runs in torch, in one process, since importing torch takes most of its time.

It prints the fields of evidence.PythonRun as JSON.
"""

import contextlib
import gc
import io
import json
import os
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from opwright import cli
from opwright.registry import entries
from opwright.testing.bindings import CHECKS, Subject


def _profile(subject: Subject) -> None:
    with contextlib.redirect_stderr(io.StringIO()) as said:
        if cli.main(["bench", "--op", subject.contract.name, "--profile", "0"]):
            raise RuntimeError(said.getvalue())


def _error_of(check: Callable[[Subject], None], subject: Subject) -> str | None:
    try:
        check(subject)
    except Exception as error:
        return "".join(traceback.format_exception_only(error)).strip()[:600]
    return None


def main(name: str) -> None:
    subject, log = Subject(entries()[name]), Path(os.environ["OPWRIGHT_NVTX_LOG"])
    errors = {label: _error_of(check, subject) for label, check in CHECKS.items()}
    ranges = log.read_text().splitlines()
    profile_error = _error_of(_profile, subject)
    print(json.dumps([errors, ranges, profile_error, log.read_text().splitlines()[len(ranges) :]]))


if __name__ == "__main__":
    gc.disable()  # the process is short, and collecting would take a third of its time
    main(sys.argv[1])
    gc.freeze()
