"""The entry point of every pytest_test."""

import os
import sys

import pytest

if __name__ == "__main__":
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    # Caches go to the test's own folder, so that no run sees another's.
    if scratch := os.environ.get("TEST_TMPDIR"):
        os.environ["TMPDIR"] = os.environ["XDG_CACHE_HOME"] = scratch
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
