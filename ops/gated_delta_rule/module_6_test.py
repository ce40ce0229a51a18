"""Module 6 of gated_delta_rule."""


def test_it_equals_its_reference(module):
    module.check()
