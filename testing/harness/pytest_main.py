"""The entry point of every pytest_test."""

import os
import sys

import pytest


def _check_the_worker() -> None:
    """Tests pass over an instruction set that is missing, and the result's key would claim it."""
    if needed := set(os.environ.get("OPWRIGHT_NEEDED_FEATURES", "").split()):
        with open("/proc/cpuinfo") as file:
            flags = next((line for line in file if line.startswith("flags")), "")
        if missing := sorted(needed - set(flags.split())):
            sys.exit(
                f"This machine lacks {', '.join(missing)}. Have the server match the property "
                "opwright-isa, or set OPWRIGHT_WORKER_ISA to what the workers have."
            )


if __name__ == "__main__":
    _check_the_worker()
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    # Caches go to the test's own folder, so that no run sees another's.
    if scratch := os.environ.get("TEST_TMPDIR"):
        os.environ["TMPDIR"] = os.environ["XDG_CACHE_HOME"] = os.path.realpath(scratch)
    options = [
        "-q",
        "-rs",
        "--tb=short",
        "-pno:cacheprovider",
        "-pno:logging",  # with logs captured, torch formats a trace of every compilation
        "--import-mode=importlib",
        "--rootdir=.",
    ]
    if report := os.environ.get("XML_OUTPUT_FILE"):
        options.append(f"--junitxml={report}")
    if selection := os.environ.get("TESTBRIDGE_TEST_ONLY"):
        options += ["-k", selection]
    sys.exit(pytest.main([*options, *sys.argv[1:]]))
