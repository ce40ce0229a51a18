"""One operator's bindings."""

import os

import pytest

from opwright.registry import entries
from opwright.testing.bindings import CHECKS, Subject


@pytest.mark.parametrize("check", CHECKS)
def test_binding(check):
    CHECKS[check](Subject(entries()[os.environ["OPWRIGHT_OP"]]))
