"""Finding the operators that Bazel puts on the import path."""

import pytest

from opwright import registry


def test_two_operators_of_one_name_are_refused(tmp_path, monkeypatch):
    for owner in ("ours", "theirs"):
        (tmp_path / owner / "_opwright_ops/twin").mkdir(parents=True)
        (tmp_path / owner / "_opwright_ops/twin/contract.json").touch()
    (tmp_path / "ours again").symlink_to("ours")
    uncached = registry.entries.__wrapped__

    monkeypatch.syspath_prepend(tmp_path / "ours")
    monkeypatch.syspath_prepend(tmp_path / "ours again")
    assert "twin" in uncached()
    monkeypatch.syspath_prepend(tmp_path / "theirs")
    with pytest.raises(ImportError, match=r"theirs/.* and .*ours.* two operators of one name"):
        uncached()
