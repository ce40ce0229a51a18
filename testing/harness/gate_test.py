"""One operator's gate, at the phase that its manifest names."""

import pytest

from tools.gate.findings import Result, render
from tools.gate.judge import judge_phase, subject_of_environment


def test_gate():
    subject = subject_of_environment()
    result = Result(subject.contract.name, subject.phase, judge_phase(subject))
    print(render(result, "text"))
    if result.has_gaps:
        pytest.fail(result.summary(), pytrace=False)
