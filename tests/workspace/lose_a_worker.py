"""Kills workers in the middle of a remote build, which must still give the same library."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from execution_server import serving

TARGETS = ["//ops/flip:golden_test", "//runtime:libopwright.so"]
KILLS, WORKERS_BETWEEN = 3, 12


def kill_some(server, build):
    seen, killed = set(), 0
    while build.poll() is None and killed < KILLS:
        for worker in set(server.workers()) - seen:
            seen.add(worker)
            if len(seen) % WORKERS_BETWEEN == 0:
                with suppress(ProcessLookupError):
                    os.kill(worker, signal.SIGKILL)
                    print(f"Killed worker {worker}.", flush=True)
                    killed += 1
        time.sleep(0.05)
    return killed


def library(folder, flags, disturb):
    """Of a build from nothing whose test has passed; and what `disturb` returned."""
    bazel = ["tools/bazel", f"--output_base={folder}"]
    quiet = ["--noshow_progress", "--experimental_convenience_symlinks=ignore"]
    try:
        with subprocess.Popen([*bazel, "test", *quiet, *flags, *TARGETS]) as build:
            result = disturb(build)
        if build.returncode:
            sys.exit("The build failed.")
        (built,) = folder.glob("execroot/*/bazel-out/*-fastbuild/bin/runtime/libopwright.so")
        return built.read_bytes(), result
    finally:
        subprocess.run([*bazel, "clean", "--expunge", quiet[1]], check=True)


def main():
    os.chdir(os.environ["BUILD_WORKSPACE_DIRECTORY"])
    with tempfile.TemporaryDirectory() as scratch:
        wanted, _ = library(Path(scratch, "local"), ["--config=hermetic"], lambda _: None)
        with serving(Path(scratch, "server")) as server:
            flags = ["--config=remote_exec", f"--remote_executor={server.url}", "--disk_cache="]
            got, killed = library(Path(scratch, "remote"), flags, lambda b: kill_some(server, b))
    if not killed or got != wanted:
        sys.exit("The library differs from a local build's." if killed else "No worker was killed.")
    print(f"{killed} workers were killed. The test passed, and the library is a local build's.")


if __name__ == "__main__":
    main()
