"""opwright.load: runs an exported folder from Python, without torch."""
