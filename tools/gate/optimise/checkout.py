"""Copies a revision out of git. The repository, its index and its worktrees are only read."""

import os
import shutil
import subprocess
from pathlib import Path


def _git(folder: Path, *arguments: str, **environment: str) -> subprocess.CompletedProcess[str]:
    # A hook's variables would send every command here to the hook's own repository and index.
    ambient = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_INDEX_FILE")}
    # With these a private index would leave files in the repository, or lack some of the tree.
    settings = ["core.splitIndex=false", "core.sparseCheckout=false", "core.fsmonitor=false"]
    try:
        return subprocess.run(
            ["git", *(word for setting in settings for word in ("-c", setting)), *arguments],
            cwd=folder,
            env=ambient | environment,
            capture_output=True,
            text=True,
            errors="surrogateescape",
        )
    except FileNotFoundError:
        raise ValueError("--base needs git, which is not on PATH. Install it.") from None


def _top(workspace: Path) -> Path:
    done = _git(workspace, "rev-parse", "--show-toplevel")
    if done.returncode:
        raise ValueError(
            f"{workspace} is not in a git repository that git can read, so --base names nothing. "
            f"Commit the code as it was before the change. git said: {done.stderr.strip()}"
        )
    return Path(done.stdout.removesuffix("\n"))


def resolve(workspace: Path, revision: str) -> str:
    """The commit's full hash."""
    top, verify = _top(workspace), ["rev-parse", "--verify", "--quiet", "--end-of-options"]
    # In two steps, since a revision such as `:/words` would take the suffix for its own.
    named = _git(top, *verify, revision).stdout.strip()
    if not (commit := named and _git(top, *verify, f"{named}^{{commit}}").stdout.strip()).isalnum():
        raise ValueError(
            f"--base is {revision!r}, which is no commit of the repository in {top}. Give a hash, "
            "a branch, a tag or HEAD; fetch it first if this clone is shallow."
        )
    return commit


def _export(repository: Path, commit: str, folder: Path, index: Path) -> None:
    """Unlike `git archive`, this gives every file, as a checkout has it."""
    folder.mkdir(parents=True, exist_ok=True)
    index.unlink(missing_ok=True)
    write = ["checkout-index", "--all", f"--prefix={folder}/"]
    for command in (["read-tree", commit], write, ["ls-files", "--stage", "-z"]):
        if (done := _git(repository, *command, GIT_INDEX_FILE=str(index))).returncode:
            raise ValueError(
                f"git cannot check out {commit} of {repository}: {done.stderr.strip()}"
            )
    for entry in done.stdout.split("\0"):
        facts, _, path = entry.partition("\t")
        # A submodule that the user has not checked out is not needed.
        if facts.startswith("160000 ") and (repository / path / ".git").exists():
            _export(repository / path, facts.split()[1], folder / path, index)


def _link_surroundings(top: Path, mirror: Path) -> None:
    """So that a relative path out of the repository, as to `../opwright`, leads where it does."""
    for inner in [top, *top.parents][:-1]:
        if os.access(inner.parent, os.R_OK):
            for beside in set(inner.parent.iterdir()) - {inner}:
                (mirror / beside.relative_to("/")).symlink_to(beside)


def check_out(workspace: Path, commit: str, scratch: Path) -> Path:
    """Returns the workspace's root in the copy, which is somewhere in `scratch`."""
    workspace, top, mirror = workspace.resolve(), _top(workspace).resolve(), scratch / "base"
    _export(top, commit, mirror / top.relative_to("/"), scratch / "index")
    _link_surroundings(top, mirror)
    root = mirror / workspace.relative_to("/")
    # The user's own settings hold for both revisions.
    for settings in workspace.glob("*.bazelrc") if root.is_dir() else ():
        is_ignored = not _git(workspace, "check-ignore", "--", settings.name).returncode
        if (is_ignored or settings.name == "user.bazelrc") and not (root / settings.name).exists():
            shutil.copyfile(settings, root / settings.name)
    return root
