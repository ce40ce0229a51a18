"""layers_test.c under the sanitizers, and with NEON bit for bit against this machine."""

import json
import os
import subprocess

import pytest

QEMU = json.loads(os.environ["OPWRIGHT_QEMU"])


def digest(folder, rounds, prefix=()):
    command = [*prefix, f"runtime/tests/{folder}/layers_test", str(rounds)]
    return int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout, 16)


def test_sanitized():
    assert digest("sanitized", 16) == digest(".", 16)


@pytest.mark.skipif(not QEMU, reason="needs qemu and a cross compiler")
def test_neon():
    assert digest("arm", 4, QEMU) == digest(".", 4)
