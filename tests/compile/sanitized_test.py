"""Generated C under AddressSanitizer and UndefinedBehaviorSanitizer."""

import pytest
import torch

from opwright.compiler import toolchain
from tests.compile import replay

# The portable vectors, since the sanitizers do not look into masked loads; and at their widest,
# which is that of AVX-512. Without -fwrapv, so that the code must wrap around by itself.
COMMAND = [
    *toolchain.find().command,
    *("-std=gnu11", "-Og", "-ffp-contract=off", "-DOW_VECTOR_BYTES=64", "-Wno-psabi"),
    *("-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"),
]


def test_the_sample_is_clean(tmp_path):
    sample = replay.sample()
    sample.check(sample.build(tmp_path, COMMAND))


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    arguments = torch.arange(21.0), torch.tensor([1, 2**62])
    recording = replay.Recording(lambda x, n: ((x * 2).sort().values, n + n), [arguments])
    executable = recording.build(tmp_path_factory.mktemp("faulty"), [*COMMAND, "-DWITH_FAULTS"])
    recording.check(executable)
    return executable, recording.calls[0]


@pytest.mark.parametrize(
    ("fault", "report"),
    [
        ("store", "WRITE of size"),
        ("load", "READ of size"),
        ("overflow", "signed integer overflow"),
        ("arena", "heap-buffer-overflow"),
        ("scratch", "heap-buffer-overflow"),
    ],
)
def test_a_planted_fault_is_caught(faulty, fault, report):
    executable, call = faulty
    done = replay.run([executable, fault], call)
    assert done.returncode
    assert report in done.stderr.decode()
