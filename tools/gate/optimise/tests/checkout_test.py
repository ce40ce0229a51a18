"""The copy of the base, from real repositories."""

import os
import signal
import subprocess

import pytest

from tools.gate.optimise import checkout, cleanup


def git(folder, *arguments):
    settings = ["-c", "user.name=test", "-c", "user.email=", "-c", "protocol.file.allow=always"]
    return subprocess.check_output(["git", "-C", folder, *settings, *arguments], text=True).strip()


def commit(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "First")


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_copy_is_the_revision_and_the_repository_is_untouched(tmp_path):
    top, library, sibling = (tmp_path / "a b" / name for name in ("top", "library", "sibling"))
    commit(library, {"lib.c": "old"})
    commit(sibling, {"kit.c": "kit"})
    commit(top, {"ws/kernel.c": "old", ".gitattributes": "*.c export-ignore"})
    git(top, "submodule", "add", "-q", str(library), "vendor")
    commit(top, {})
    git(top, "config", "core.splitIndex", "true")
    commit(top / "vendor", {"lib.c": "new"})
    for name in ("kernel.c", "staged.c", "user.bazelrc", ".bazelrc"):
        (top / "ws" / name).write_text("new")
    git(top, "add", "ws/staged.c")
    before = snapshot(tmp_path)

    with cleanup.scratch_folder() as scratch:
        root = checkout.check_out(top / "ws", checkout.resolve(top / "ws", "HEAD"), scratch)
        assert {p.name: p.read_text() for p in root.iterdir()} == {
            "kernel.c": "old",
            "user.bazelrc": "new",
        }
        assert (root / "../vendor/lib.c").read_text() == "old"
        assert (root / "../../sibling/kit.c").read_text() == "kit"
        root.chmod(0o555)
    assert (snapshot(tmp_path), scratch.exists()) == (before, False)


@pytest.mark.parametrize("revision", ["absent", "HEAD~5", "--all", "HEAD:a", "HEAD..HEAD", "^HEAD"])
def test_what_is_no_commit_is_refused(tmp_path, revision):
    commit(tmp_path, {"a": ""})
    assert checkout.resolve(tmp_path, ":/First") == git(tmp_path, "rev-parse", "HEAD")
    with pytest.raises(ValueError, match="which is no commit"):
        checkout.resolve(tmp_path, revision)


def test_a_folder_outside_git_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(ValueError, match="not in a git repository"):
        checkout.resolve(tmp_path, "HEAD")


def test_a_signal_waits_for_the_cleaning_up():
    steps, before = [], signal.signal(signal.SIGHUP, lambda *_: steps.append("signal"))
    with cleanup.uninterrupted():
        os.kill(os.getpid(), signal.SIGHUP)
        steps.append("cleaned")
    signal.signal(signal.SIGHUP, before)
    assert steps == ["cleaned", "signal"]
