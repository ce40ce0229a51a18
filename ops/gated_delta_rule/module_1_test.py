"""Module 1 of gated_delta_rule."""

import numpy as np


def test_it_equals_its_reference(module):
    module.check()


def test_clearing_the_state_gives_no_nan(module):
    for tensors in module.results(g=lambda g: np.full_like(g, -np.inf)):
        assert np.isfinite(tensors["between"]).all()
        assert not np.exp(tensors["since_start"]).any()
