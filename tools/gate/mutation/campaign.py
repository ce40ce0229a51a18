"""Mutation testing: which planted faults are tried, and which of them the matrix misses."""

import hashlib
import os
from collections import Counter
from dataclasses import dataclass, field

from tools.gate.mutation.builds import Schemata
from tools.gate.mutation.faults import Mutant
from tools.gate.mutation.schemata import Source
from tools.gate.mutation.stages import stages
from tools.gate.mutation.trials import Fate, Trials
from tools.gate.scope import Scope

# With more mutants than this a device's are sampled, so that the run takes minutes.
MOST_MUTANTS = {"cpu": 200, "cuda": 60}
_MOST_ALONE = 4  # of a sample: those that need a build of their own


@dataclass(frozen=True)
class Share:
    """Part `index` of `count`, of all mutants."""

    index: int = 0
    count: int = 1


@dataclass
class Outcome:
    planted: int = 0
    excused: int = 0
    fates: dict[Mutant, Fate] = field(default_factory=dict)
    survivors: list[Mutant] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)  # marks that name no mutant

    @property
    def killed(self) -> int:
        return sum(fate == Fate.KILLED for fate in self.fates.values())

    def summary(self) -> str:
        counts = Counter(fate for m, fate in self.fates.items() if m not in self.survivors)
        parts = [f"{self.killed} killed"]
        parts += [f"{len(self.survivors)} survived"] * bool(self.survivors)
        others = (Fate.HARMLESS, Fate.UNREACHED, Fate.ABSENT)
        parts += [f"{counts[fate]} {fate.value}" for fate in others if counts[fate]]
        parts += [f"{self.excused} marked equivalent"] * bool(self.excused)
        tried = len(self.fates) + self.excused
        which = f"all {tried}" if tried == self.planted else f"{tried} of {self.planted}"
        return f"{which} mutants: {', '.join(parts)}"


def shuffled(mutants: list[Mutant], sources: list[Source]) -> list[Mutant]:
    """In an order that depends on the sources alone."""
    seed = hashlib.sha256("".join(source.text for source in sources).encode()).hexdigest()
    return sorted(
        mutants, key=lambda m: hashlib.sha256(f"{seed} {m.start} {m.key}".encode()).digest()
    )


def _is_missed(scope: Scope, fate: Fate, device: str) -> bool:
    if fate == Fate.UNREACHED:  # an engine's COV-lines says which lines no case need reach
        return device == "cuda" or not scope.runtime
    return fate in (Fate.SILENT, Fate.UNNOTICED)


def try_mutants(scope: Scope, share: Share | None = None) -> Outcome:
    """Without `share`, all of a small scope's and a sample of a large one's."""
    outcome, keys = Outcome(), set[str]()
    marks = {key for key, reason in scope.equivalent_mutants.items() if reason.strip()}
    workers = max(len(os.sched_getaffinity(0)) // (share.count if share else 1), 1)
    for device, paths in {"cpu": scope.cpu_files, "cuda": scope.cuda_files}.items():
        sources = [Source(path) for path in paths]
        keys.update(key for source in sources for m in source.mutants for key in m.keys)
        planted = {m: s for s in sources for m in s.mutants if s.is_worth_trying(m)}
        order = shuffled(list(planted), sources)
        chosen = order[share.index :: share.count] if share else order[: MOST_MUTANTS[device]]
        is_sample = not share and len(chosen) < len(planted)
        excused = {mutant for mutant in chosen if mutant.keys & marks}
        # All are switched, tried or not, since their counts show how a mutant changes the work.
        numbers = {m: k for k, (m, source) in enumerate(planted.items()) if source.is_switchable(m)}
        most_alone = _MOST_ALONE if is_sample else len(chosen)
        trials = Trials(Schemata(scope, sources, numbers), chosen, most_alone, workers, excused)
        trials.run(stages(scope.operators, device == "cuda") if trials.fates else ())
        outcome.planted += len(planted)
        outcome.excused += len(excused)
        outcome.fates |= trials.fates
        outcome.survivors += (m for m, f in trials.fates.items() if _is_missed(scope, f, device))
    outcome.survivors.sort(key=lambda mutant: (mutant.path, mutant.start))
    outcome.stale = sorted(scope.equivalent_mutants.keys() - keys)
    return outcome
