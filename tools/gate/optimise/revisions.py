"""Builds both revisions, as far as it takes to say which operators' machine code differs."""

import functools
import json
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from opwright.contract import Contract, parse
from tools.gate.optimise import elf
from tools.gate.optimise.processes import Libraries
from tools.gate.optimise.references import code_of
from tools.gate.optimise.tree import Operator, Tree
from tools.workspace import BAZEL

DEVICES = ("cpu", "cuda")
_API = "runtime/base/include/opwright/api.h"
# What decides how every operator is compiled: in the workspace, and in Opwright.
_SETTINGS = ("WORKSPACE*", "MODULE.bazel", "*.bazelrc")
_RULES = ("rules/**/*.bzl", "toolchains/**/*.bzl", "runtime/**/*.bzl", "runtime/**/BUILD.bazel")


class BuildError(Exception):
    def __init__(self, message: str, fix: str) -> None:
        super().__init__(message)
        self.fix = fix


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@dataclass(frozen=True)
class Version:
    """An operator in one revision."""

    tree: Tree
    op: Operator
    libraries: Libraries  # private copies, once it is compiled

    def output(self, ending: str) -> Path:
        return self.tree.outputs / self.op.package / f"{self.op.name}.{ending}"

    @functools.cached_property
    def fields(self) -> dict[str, Any]:
        return dict(json.loads(self.output("gen/contract.json").read_bytes()))

    @functools.cached_property
    def contract(self) -> Contract:
        return parse(self.fields)

    @property
    def has_cuda_library(self) -> bool:
        has_nvcc = json.loads(self.output("stamp.json").read_bytes())["nvcc"]
        return bool(has_nvcc and self.contract.cuda_dtypes)

    def library(self, name: str) -> Path:
        return self.libraries.folder / name


@dataclass
class Pair:
    before: Version
    after: Version
    # By device, the files that differ and that it may depend on. Once it is compiled, only the
    # devices remain whose machine code differs; or without nvcc, whose text does.
    causes: dict[str, set[str]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.after.op.name

    @property
    def has_cuda_libraries(self) -> bool:
        return self.before.has_cuda_library and self.after.has_cuda_library


@dataclass(frozen=True)
class Revisions:
    before: Tree
    after: Tree
    pairs: list[Pair]  # the operator that was asked for comes first
    gone: list[Operator]

    @functools.cached_property
    def uses(self) -> dict[Operator, dict[str, list[str]]]:
        """The files that each source hash covers, in the working tree."""
        listings = {pair.after.op: pair.after.output("uses.json") for pair in self.pairs}
        return {op: json.loads(path.read_bytes()) for op, path in listings.items()}

    @property
    def home(self) -> str:
        """How a path of Opwright's own files starts: with nothing, or with `external/NAME/`."""
        used = self.uses[self.pairs[0].after.op]["cpu"]
        return next(path.removesuffix(_API) for path in used if path.endswith(_API))

    def differs(self, path: str, content: Callable[[Path], object] = Path.read_bytes) -> bool:
        before, after = (tree.file(path) for tree in (self.before, self.after))
        return not (before.is_file() and after.is_file()) or content(before) != content(after)

    def matching(self, start: str, patterns: Iterable[str]) -> list[str]:
        """The paths of files in either revision."""
        roots = [tree.file(start) for tree in (self.before, self.after)]
        found = ((root, file) for root in roots for p in patterns for file in root.glob(p))
        return sorted(
            {f"{start}{file.relative_to(root)}" for root, file in found if file.is_file()}
        )


def _counterpart(old: Operator, before: Tree, after: Tree) -> Operator | None:
    """The same operator in the working tree, also if it has moved."""
    moved = (op for op in after.operators if op.name == old.name and op not in before.operators)
    return old if old in after.operators else next(moved, None)


def _base_failure(what: str, errors: str) -> BuildError:
    return BuildError(
        f"{what} does not build in the base:\n{errors}", "give --base a revision that builds"
    )


def _own_failure(label: str, errors: str) -> BuildError:
    return BuildError(
        f"{label} does not build in the working tree:\n{errors}",
        f"mend what `{BAZEL} build {label}` reports",
    )


def _expect_in_both(subject: Operator, matches: Sequence[Operator | None], *trees: Tree) -> None:
    before, after = trees
    if subject not in after.operators:
        label = f"//{subject.package}:{subject.name}"
        raise _own_failure(label, after.build([label]).errors)
    if subject in matches:
        return
    # A package that does not load, or an operator that op_library refuses, is not listed.
    errors = before.build([f"//{subject.package}:{subject.name}"]).errors
    if (before.root / subject.package).is_dir() and "no such target" not in errors:
        raise _base_failure(subject.name, errors)
    raise BuildError(
        f"the base has no operator {subject.name}, so there is nothing to compare with",
        f"commit {subject.name} as it was before the change, and give that as --base",
    )


def _generated(op: Operator) -> list[str]:
    return [op.label("sources"), op.label("stamp")]


def describe(subject: Operator, before: Tree, after: Tree, scratch: Path) -> Revisions:
    """Has the contracts and the lists of sources written, which compiles nothing."""
    say("Finding the operators that use what has changed")
    # An operator that is tagged manual and not in the catalogue is a test's own.
    olds = [
        op
        for op, is_tested in before.operators.items()
        if is_tested
        or op.package in before.catalogue
        or op.package == subject.package
        or op.name == subject.name
    ]
    matches = {old: _counterpart(old, before, after) for old in olds}
    _expect_in_both(subject, list(matches.values()), before, after)
    both = {old: new for old, new in matches.items() if new}
    in_base = before.build([label for op in both for label in _generated(op)])
    in_work = after.build([label for op in both.values() for label in _generated(op)])

    pairs = []
    for number, (old, new) in enumerate(sorted(both.items(), key=lambda ops: ops[1] != subject)):
        if not in_base.labels.issuperset(_generated(old)):
            if new == subject:
                raise _base_failure(old.name, in_base.errors)
        elif not in_work.labels.issuperset(_generated(new)):
            raise _own_failure(new.label("sources"), in_work.errors)
        else:
            was = Version(before, old, Libraries(old.name, scratch / f"old/{number}"))
            now = Version(after, new, Libraries(new.name, scratch / f"new/{number}"))
            pairs.append(Pair(was, now))
    revisions = Revisions(before, after, pairs, [old for old in olds if old not in both])

    settings = revisions.matching("", _SETTINGS) + revisions.matching(revisions.home, _RULES)
    general = {path for path in settings if "/tests/" not in path and revisions.differs(path)}
    differs = functools.cache(revisions.differs)
    for pair in pairs:
        for device, used in revisions.uses[pair.after.op].items():
            if used and (causes := general | set(filter(differs, used))):
                pair.causes[device] = causes
    return revisions


def _targets(pair: Pair) -> list[str]:
    return ["native", *["cuda.so"] * ("cuda" in pair.causes and pair.has_cuda_libraries)]


def _compile(
    jobs: Sequence[tuple[Version, list[str]]], failure: Callable[[str, str], BuildError]
) -> None:
    labels = [version.op.label(target) for version, targets in jobs for target in targets]
    built = jobs[0][0].tree.build(labels)
    if missing := [label for label in labels if label not in built.labels]:
        raise failure(missing[0], built.errors)
    for version, targets in jobs:
        version.libraries.folder.mkdir(parents=True)
        for name in ("cpu.so", "libopwright.so"):
            shutil.copyfile(version.output("native") / name, version.library(name))
        if "cuda.so" in targets:
            shutil.copyfile(version.output("cuda.so"), version.library("cuda.so"))


def compile_both(revisions: Revisions) -> None:
    """Narrows each pair's `causes`."""
    if not (pairs := [pair for pair in revisions.pairs if pair.causes]):
        return
    say(f"Building both revisions of {', '.join(pair.name for pair in pairs)}")
    _compile([(pair.after, _targets(pair)) for pair in pairs], _own_failure)
    _compile([(pair.before, _targets(pair)) for pair in pairs], _base_failure)

    def differs(pair: Pair, name: str) -> bool:
        return len({elf.code_digest(each.library(name)) for each in (pair.before, pair.after)}) > 1

    runtime_differs = differs(pairs[0], "libopwright.so")
    for pair in pairs:
        own = (f"{pair.after.op.package}/".lstrip("/"), "bazel-out/")
        for device, causes in list(pair.causes.items()):
            # The runtime is one library, of which an operator runs only a part.
            if runtime_differs and not all(own[0] and path.startswith(own) for path in causes):
                continue
            if device == "cpu" or pair.has_cuda_libraries:
                has_changed = differs(pair, f"{device}.so")
            else:
                has_changed = any(revisions.differs(path, code_of) for path in causes)
            if not has_changed:
                del pair.causes[device]
