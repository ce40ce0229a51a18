"""Module 4 of gated_delta_rule."""

import numpy as np


def test_it_equals_its_reference(module):
    module.check()


def test_one_key_written_in_full_replaces_its_last_value(module):
    """With all overlaps 1, the inverse takes each row's difference from the one before."""
    ones = {"overlaps": lambda x: np.tril(np.ones_like(x), -1), "rates": np.ones_like}
    for tensors in module.results(**ones):
        assert (tensors["solver"] == np.eye(32) - np.eye(32, k=-1)).all()
