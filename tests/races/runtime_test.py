"""runtime/base under ThreadSanitizer: the only state that callers share."""

import os
import subprocess
from pathlib import Path

import pytest


def run(*arguments):
    options = {"TSAN_OPTIONS": "halt_on_error=1:atexit_sleep_ms=0"}
    command = [Path(__file__).with_name("runtime"), *arguments]
    done = subprocess.run(command, env=os.environ | options, capture_output=True, text=True)
    if "unexpected memory mapping" in done.stderr:
        pytest.skip("this GCC's ThreadSanitizer needs vm.mmap_rnd_bits of at most 28")
    return done


def test_callers_and_workers_do_not_race():
    done = run()
    assert (done.returncode, done.stderr) == (0, "")


def test_a_planted_race_is_reported():
    assert "ThreadSanitizer: data race" in run("race").stderr
