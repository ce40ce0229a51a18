"""One operator's module file: its rules, its references and its MEMORY.md. It runs no kernel."""

import pytest

from opwright.modules import composition, design_notes
from tools.modules.built import Built, memory_command


@pytest.fixture(scope="module")
def subject():
    try:
        return Built.of_environment().subject
    except ValueError as error:
        pytest.fail(str(error), pytrace=False)


def test_the_references_compose(subject):
    print(subject.progress)
    if (faults := composition.compose(subject)).errors:
        pytest.fail(str(faults), pytrace=False)


def test_memory_is_current(subject):
    assert design_notes.is_current(subject), f"run: {memory_command(subject)}"
