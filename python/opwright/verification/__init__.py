"""opwright.verify. docs/verify.md is its manual."""
