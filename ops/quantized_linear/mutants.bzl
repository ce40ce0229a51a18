"""The mutants that cannot change a result."""

EQUIVALENT = {}
