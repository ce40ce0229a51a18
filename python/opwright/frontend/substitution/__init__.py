"""Sends torch's calls to operators, as their contracts' `aten` rules say."""
