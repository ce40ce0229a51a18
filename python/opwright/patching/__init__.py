"""opwright.patch: the operators in a model of transformers."""
