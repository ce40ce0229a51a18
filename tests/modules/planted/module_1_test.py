def test_it_equals_its_reference(module):
    module.check()
