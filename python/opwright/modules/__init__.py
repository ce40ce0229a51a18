"""Operators that are split into modules by a module_interfaces.yaml. See docs/modules.md."""
