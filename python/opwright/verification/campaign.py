"""Runs an example's cases from the smallest up, within the time, and shrinks those that fail."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from tqdm import tqdm

from opwright.testing.matrix import LENGTHS
from opwright.verification import cases
from opwright.verification.judge import HUNG, INVALID, REFUSED, Outcome
from opwright.verification.options import Options
from opwright.verification.report import RULES
from opwright.verification.space import Recipe, Sizes, Space
from opwright.verification.worker import FIRST_SECONDS, Worker

_LEAST_SECONDS = 30  # a later call may compile too, for other sizes
_MOST_ELEMENTS, _MOST_IN_EXAMPLE = 1 << 21, 1 << 26
_MOST_CRASHES = 4
UNTRIED = "untried"


@dataclass(frozen=True)
class Record:
    space: Space
    recipe: Recipe
    outcome: Outcome
    timeout: float = 0

    @property
    def size(self) -> tuple[int, bool, bool]:
        """Of two alike, the plainer is the smaller."""
        is_plain = (self.recipe.style, self.recipe.flavour) == ("dense", "normal")
        return self.space.elements(self.recipe.sizes), not is_plain, self.recipe.is_example


class Campaign:
    def __init__(self, worker: Worker, space: Space, options: Options, seconds: float) -> None:
        self._worker, self._space, self._options, self._seconds = worker, space, options, seconds
        self._skipped = {label for name in options.skip for label in cases.FAMILIES.get(name, ())}
        self._slowest: tuple[float, int] | None = None  # seconds, and that case's elements
        self._last: dict[str, tuple[float, int]] = {}  # likewise, by focus
        self.records: list[Record] = []

    def _allows(self, sizes: Sizes) -> bool:
        shapes = (self._space.shape(k, sizes) for k in self._space.arrays)
        return not self._options.shapes or bool(self._options.shapes(*shapes))

    def _timeout(self, elements: int) -> float:
        if self._options.timeout or not self._slowest:
            return self._options.timeout or FIRST_SECONDS
        seconds, then = self._slowest
        return min(max(_LEAST_SECONDS, 10 * seconds * max(elements / then, 1)), 30 * FIRST_SECONDS)

    def _judge(self, recipe: Recipe) -> Record:
        elements = max(self._space.elements(recipe.sizes), 1)
        timeout, start = self._timeout(elements), time.monotonic()
        outcome = self._worker.judge(self._space.trial(recipe), timeout)
        self._last[recipe.focus] = spent = time.monotonic() - start, elements
        # After a crash the next call is a first one.
        self._slowest = None if outcome.kind == "crashes" else max(spent, self._slowest or spent)
        if outcome.kind == "repeatable" and "repeatable" in self._options.skip:
            return self._judge(replace(recipe, again=False))
        if outcome.kind == REFUSED and recipe.is_example:
            outcome = Outcome("examples", f"it raised {outcome.message}")
        return Record(self._space, recipe, outcome, timeout)

    def _run(self, recipe: Recipe) -> Outcome:
        self.records.append(self._judge(recipe))
        return self.records[-1].outcome

    @property
    def _is_hung(self) -> bool:
        return any(record.outcome.kind == HUNG for record in self.records)

    def _usual(self, dtype: str | None) -> Sizes:
        """Small sizes that both functions take. A power of two is the likeliest to be taken."""
        space, sizes = self._space, self._space.sizes
        if "sizes" in self._options.skip:
            return sizes
        symbols = list(enumerate(reversed(space.symbols)))
        for chosen in (symbols, *([each] for each in symbols[::-1] if len(symbols) > 1)):
            for times in (1, 4):
                smaller = sizes
                for n, symbol in chosen:
                    length = times * (32, 8, 4, 2)[min(n, 3)]
                    smaller = symbol.set_to(min(symbol.of(sizes), length), smaller)
                if smaller == sizes or self._is_hung or not self._allows(smaller):
                    continue
                if self._run(Recipe(smaller, dtype=dtype)).kind not in (INVALID, REFUSED):
                    sizes = smaller
                    break
        return sizes

    def _within_shapes(self, recipe: Recipe) -> Iterator[Recipe]:
        """If `shapes` excludes it, the next that it allows along the size under test."""
        if self._allows(recipe.sizes):
            yield recipe
        elif recipe.focus.startswith(("size ", "long ")):
            symbol = self._space.symbols[int(recipe.focus.split()[1])]
            length = symbol.of(recipe.sizes)
            tried = (
                symbol.set_to(n, recipe.sizes)
                for n in range(length, min(2 * length, length + 4096) + 128)
            )
            if sizes := next(filter(self._allows, tried), None):
                yield replace(recipe, sizes=sizes)

    def _planned(self) -> list[Recipe]:
        space, found = self._space, {}
        dtypes: list[str | None] = [*self._options.dtypes]
        for dtype in dtypes or [None]:
            usual = self._usual(dtype)
            most = max(_MOST_ELEMENTS, space.elements(usual))
            for wanted in cases.recipes(space, usual):
                if self._skipped.isdisjoint(cases.labels(wanted)):
                    for recipe in self._within_shapes(replace(wanted, dtype=dtype)):
                        if space.elements(recipe.sizes) <= most:
                            found[repr(replace(recipe, focus=""))] = recipe
        return sorted(found.values(), key=lambda recipe: space.elements(recipe.sizes))

    def _is_affordable(self, recipe: Recipe, left: float) -> bool:
        """Its time may grow with the square of a length."""
        focus = recipe.focus
        seconds, then = self._last.get(focus) or self._last.get(
            focus.replace("long", "size"), (0, 1)
        )
        growth = self._space.elements(recipe.sizes) / then
        return left > 0 and (seconds < 0.02 or seconds * growth**2 < self._seconds / 4)

    def _shrink(self, kind: str, deadline: float) -> None:
        failed = [record for record in self.records if record.outcome.kind == kind]
        best = min(failed, key=lambda record: record.size)
        for symbol in self._space.symbols if not best.recipe.is_example else ():
            for length in (*LENGTHS, 513, 1025):
                sizes = symbol.set_to(length, best.recipe.sizes)
                if symbol.of(sizes) >= symbol.of(best.recipe.sizes) or time.monotonic() > deadline:
                    break
                if self._allows(sizes):
                    record = self._judge(replace(best.recipe, sizes=sizes))
                    if record.outcome.kind == kind:
                        self.records.append(best := record)
                        break

    def run(self) -> None:
        space, planned = self._space, self._planned()
        example = Recipe(space.sizes, "example", again=True, is_example=True)
        if space.elements(space.sizes) > _MOST_IN_EXAMPLE:
            self.records.append(Record(space, example, Outcome(UNTRIED)))
        elif space.elements(space.sizes) <= _MOST_ELEMENTS // 32 and not self._is_hung:
            self._run(example)
        else:
            planned.append(replace(example, again=False))
        deadline = time.monotonic() + self._seconds
        for recipe in tqdm(planned, "verifying", unit="case", leave=False, disable=None):
            crashes = sum(record.outcome.kind == "crashes" for record in self.records)
            is_due = recipe.is_example or self._is_affordable(recipe, deadline - time.monotonic())
            if is_due and crashes < _MOST_CRASHES and not self._is_hung:
                self._run(recipe)
            else:
                self.records.append(Record(space, recipe, Outcome(UNTRIED)))
        deadline = time.monotonic() + self._seconds / 5
        for kind in sorted({record.outcome.kind for record in self.records} & RULES.keys()):
            if not self._is_hung and "sizes" not in self._options.skip:
                self._shrink(kind, deadline)
