"""The folder of a run: what came of each step, its log, and the benchmarks' artifacts."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from opwright.bench import artifact

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"
NOISY, CUT_SHORT = "noisy", "cut short"  # such a step is run again


@dataclass(frozen=True)
class Step:
    kind: str
    op: str = ""  # its key

    def __str__(self) -> str:
        return f"{self.kind}-{self.op}" if self.op else self.kind


@dataclass(frozen=True)
class Outcome:
    verdict: str
    detail: str = ""
    notes: list[str] = field(default_factory=list)  # what it had to leave out
    data: dict[str, Any] = field(default_factory=dict)  # for later steps, and for the summary
    seconds: float = 0.0


@dataclass(frozen=True)
class Folder:
    """Only importable artifacts lie at its top, where update_baseline looks."""

    path: Path

    def log(self, step: Step) -> Path:
        return self.path / "logs" / f"{step}.log"

    def _record(self, step: Step) -> Path:
        return self.path / "steps" / f"{step}.json"

    def outcome(self, step: Step) -> Outcome | None:
        if not (path := self._record(step)).exists():
            return None
        record = artifact.read_json(path)
        artifact.check_version(record, str(path))
        return Outcome(**{key: value for key, value in record.items() if key != "format_version"})

    def save(self, step: Step, outcome: Outcome) -> None:
        record = {"format_version": artifact.FORMAT_VERSION, **asdict(outcome)}
        artifact.write_json(self._record(step), record)

    def verdict(self, step: Step) -> str | None:
        return outcome.verdict if (outcome := self.outcome(step)) else None

    def pending(self, steps: list[Step]) -> list[Step]:
        """Those that were begun before come last, so that one that hangs holds up no other."""
        verdicts = {step: self.verdict(step) for step in steps}
        return [s for wanted in (None, CUT_SHORT, NOISY) for s in steps if verdicts[s] == wanted]

    def runs(self, part: str = "", op: str = "*") -> list[artifact.Run]:
        paths = sorted((self.path / part).glob(f"{op}.*.json"))
        return [artifact.Run.from_json(artifact.read_json(path), str(path)) for path in paths]


@dataclass(frozen=True)
class Task:
    """A step, as a worker gets it."""

    step: Step
    device: str
    folder: Folder


# A step calls it with the case that it is about to run. One that stops doing so has hung.
Progress = Callable[[str], None]
