"""One revision as a Bazel workspace: the working tree, or the copy of the base."""

import contextlib
import functools
import json
import os
import shlex
import signal
import subprocess
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tools import catalogue, workspace
from tools.gate.findings import build_errors
from tools.gate.optimise.cleanup import uninterrupted

_OPERATORS = (
    'kind(op_stamp, //...) + (filter("_test$", //...) except attr(tags, "\\bmanual\\b", //...))'
)
_IN_WILDCARDS = ("done_test", "golden_test", "cuda_emulated_test")
_PARTIAL = 3  # the status of a query that passed over a broken package
_IDLE_SECONDS = 60  # after which the base's server stops by itself, should this process be killed
_STOPPING_SECONDS = 30


@dataclass(frozen=True, order=True)
class Operator:
    package: str
    name: str

    def label(self, suffix: str) -> str:
        """Of a target that op_library keeps to itself, such as `native`."""
        return f"//{self.package}:{self.name}.{suffix}"

    def target(self, suffix: str) -> str:
        """Of one that it documents, such as `gate`."""
        is_first = self.package.rpartition("/")[2] == self.name
        return f"//{self.package}:{'' if is_first else self.name + '_'}{suffix}"


class BazelError(Exception):
    """Bazel could not even load the workspace."""


@dataclass(frozen=True)
class Built:
    labels: set[str]  # those that did build
    errors: str


class Tree:
    def __init__(
        self, root: Path, scratch: Path, startup: Sequence[str] = (), flags: Sequence[str] = ()
    ) -> None:
        """`startup` is for Bazel's server, and `flags` for each build."""
        self.root, self._scratch, self._startup, self._flags = root, scratch, startup, flags

    def bazel(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        """The working tree's Bazel serves both, so that they have the same tools and caches."""
        (program,) = shlex.split(workspace.BAZEL)
        command = [str(workspace.root() / program) if "/" in program else program]
        with subprocess.Popen(
            [*command, *self._startup, *arguments],
            cwd=self.root,
            env=workspace.outer_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            start_new_session=True,
        ) as child:
            try:
                output, errors = child.communicate()
            except KeyboardInterrupt:
                # Interrupted once and waited for, Bazel ends the compilers that it started.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGINT)
                try:
                    child.communicate(timeout=_STOPPING_SECONDS)
                except subprocess.TimeoutExpired:
                    os.killpg(child.pid, signal.SIGKILL)
                raise
        errors = errors.replace(f"{self.root}/", "")
        return subprocess.CompletedProcess(arguments, child.returncode, output, errors)

    @functools.cached_property
    def _folders(self) -> dict[str, Path]:
        done = self.bazel("info", "bazel-bin", "output_base")
        if done.returncode:
            raise BazelError(build_errors(done.stderr))
        pairs = (line.split(": ", 1) for line in done.stdout.splitlines())
        return {key: Path(path) for key, path in pairs}

    @property
    def outputs(self) -> Path:
        return self._folders["bazel-bin"]

    def file(self, path: str) -> Path:
        """From the path by which an action names it."""
        if path.startswith("bazel-out/"):
            return self.outputs / path.partition("/bin/")[2]
        return (self._folders["output_base"] if path.startswith("external/") else self.root) / path

    @functools.cached_property
    def operators(self) -> dict[Operator, bool]:
        """Each with whether a wildcard runs its tests. Those of a broken package are missing."""
        done = self.bazel("query", "--color=no", "--noshow_progress", "--keep_going", _OPERATORS)
        if done.returncode not in (0, _PARTIAL):
            raise BazelError(build_errors(done.stderr))
        labels = set(done.stdout.split())
        stamps = (label[2:].removesuffix(".stamp") for label in labels if label.endswith(".stamp"))
        found = sorted(Operator(*stamp.split(":")) for stamp in stamps)
        return {op: not labels.isdisjoint(map(op.target, _IN_WILDCARDS)) for op in found}

    @functools.cached_property
    def catalogue(self) -> set[str]:
        """Its packages."""
        path = self.root / catalogue.PATH
        return {f"ops/{name}" for name in catalogue.read(path)} if path.exists() else set()

    def build(self, labels: Collection[str]) -> Built:
        """As many as it can."""
        if not labels:
            return Built(set(), "")
        record = self._scratch / "events.json"
        record.write_text("")
        flags = ["--color=no", "--noshow_progress", "--keep_going", "--show_result=0"]
        # Without this, what a cache has of the generated headers would stay there.
        flags += ["--remote_download_outputs=all", *self._flags]
        done = self.bazel("build", *flags, f"--build_event_json_file={record}", "--", *labels)
        if not done.returncode:
            return Built(set(labels), "")
        events = map(json.loads, record.read_text().splitlines())
        built = {
            event["id"]["targetCompleted"]["label"].lstrip("@")
            for event in events
            if event.get("completed", {}).get("success")
        }
        return Built(built, build_errors(done.stderr))


def _kill_server(output_base: Path) -> None:
    """One that was still starting has not heard `shutdown`."""
    with contextlib.suppress(OSError, ValueError):
        process = Path("/proc", str(int((output_base / "server/server.pid.txt").read_text())))
        while os.fsencode(output_base) in (process / "cmdline").read_bytes():
            os.kill(int(process.name), signal.SIGKILL)
            time.sleep(0.05)


@contextlib.contextmanager
def private_tree(root: Path, scratch: Path) -> Iterator[Tree]:
    """With a server of its own, which ends with the block. Its outputs stay, in `scratch`."""
    output_base = scratch / "output"
    startup = [f"--output_base={output_base}", f"--max_idle_secs={_IDLE_SECONDS}"]
    # A sandbox's own /tmp would hide the repositories that lie beside the copy.
    tree = Tree(root, scratch, startup, ["--noincompatible_sandbox_hermetic_tmp"])
    try:
        yield tree
    finally:
        with uninterrupted():
            if (output_base / "server").exists():
                tree.bazel("shutdown")
                _kill_server(output_base)
