"""Finds an example's Space, by asking the reference about calls near it."""

import itertools
import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opwright.contract.dtypes import DTYPES
from opwright.testing import scalars
from opwright.verification import arrays
from opwright.verification.calls import GRADIENT
from opwright.verification.domain import Domain
from opwright.verification.judge import Answer
from opwright.verification.space import Recipe, Sizes, Slot, Space, Symbol
from opwright.verification.subject import Standard, Subject, Trial

_SMALL = 1 << 14  # elements. A larger example is made smaller before it is probed.
_POOL = 32
_MOST_SUBSETS = 120  # of the slots that have one size


def _sample(x: Any) -> np.ndarray:
    flat = x.reshape(-1)
    return arrays.values_of(flat[:: (len(flat) >> 16) | 1])


def _is_sorted(x: Any) -> bool:
    if not x.ndim or x.shape[-1] < 8 or math.prod(x.shape) > 1 << 20:
        return False
    values = arrays.values_of(x)
    return bool((values[..., 1:] >= values[..., :-1]).all() and len(np.unique(values)) > 2)


class _Prober:
    def __init__(self, space: Space, ask: Callable[[Trial], Answer | str]) -> None:
        self.space, self._ask = space, ask
        self.sizes: Sizes = space.sizes  # the smallest that the reference is known to take

    def answer(self, sizes: Sizes | None = None, **recipe: Any) -> Answer | None:
        answer = self._ask(self.space.trial(Recipe(sizes or self.sizes, **recipe)))
        return None if isinstance(answer, str) else answer

    def takes(self, leaf: int, domain: Domain) -> bool:
        space = replace(self.space, domains=self.space.domains | {leaf: domain})
        answer = self._ask(space.trial(Recipe(self.sizes)))
        return isinstance(answer, Answer) and not answer.has_nan

    def _groups(self, slots: Sequence[Slot]) -> list[list[Slot]]:
        """Those of each size, the largest first."""
        values = sorted({self.sizes[slot] for slot in slots}, reverse=True)
        return [[slot for slot in slots if self.sizes[slot] == value] for value in values]

    @property
    def _movable(self) -> list[Slot]:
        taken = {slot for symbol in self.space.symbols for slot in symbol.factors}
        return [
            (k, d)
            for (k, d), size in self.sizes.items()
            if size > 1 and (k, d) not in taken and (d is None or k in self.space.domains)
        ]

    def start_domains(self) -> None:
        """Elements that suit any size: the example's own, and for indices 0."""
        space, safe = self.space, {}
        for k in space.arrays:
            if not (sample := _sample(space.leaves[k])).size:
                continue
            pool = np.random.default_rng(0).choice(sample, _POOL).tolist()
            own = Domain(pool=tuple(dict.fromkeys(pool)), is_sorted=_is_sorted(space.leaves[k]))
            safe[k] = [Domain(0, 0), own] if sample.dtype.kind in "iu" else [own]
        space.domains = {k: choices[0] for k, choices in safe.items()}
        self._shrink()
        if self.answer():
            return
        space.domains = {}
        for k, choices in safe.items():
            space.domains |= next(({k: domain} for domain in choices if self.takes(k, domain)), {})

    def _shrink(self) -> None:
        """All large sizes by one factor, and then each size alone."""
        groups = self._groups(self._movable)
        large = [slot for group in groups for slot in group if self.sizes[slot] >= 128]
        for slots in (large, *groups):
            if self.space.elements(self.sizes) > _SMALL and slots:
                common = math.gcd(*(self.sizes[slot] for slot in slots))
                smaller = {slot: self.sizes[slot] // common * 16 for slot in slots}
                if common > 16 and self.answer({**self.sizes, **smaller}):
                    self.sizes = {**self.sizes, **smaller}

    def _try_symbol(self, slots: Sequence[Slot]) -> bool:
        if all(d is None for _, d in slots):
            return False
        common = math.gcd(*(self.sizes[slot] for slot in slots))
        symbol = Symbol({slot: self.sizes[slot] // common for slot in slots})

        def fits(length: int) -> bool:
            return length > 1 and bool(self.answer(symbol.set_to(length, self.sizes)))

        way = 1 if fits(2 * common) else -1 if fits(common // 2) else 0
        if way:
            steps = (step for step in range(1, min(common, 65)) if common % step == 0)
            step = next((step for step in steps if fits(common + way * step)), common)
            self.space.symbols.append(replace(symbol, step=step))
        return bool(way)

    def _tie_buffers(self) -> None:
        """An argument for the result, which the reference ignores, has the result's sizes."""
        space, usual = self.space, self.answer()
        shapes = list(usual.shapes.values()) if usual else []
        buffers = [k for k in space.standard.writes if shapes[:1] == [space.shape(k, self.sizes)]]
        alone = [s for s in space.symbols if len(s.factors) == 1 and min(s.factors)[0] in buffers]
        for symbol in list(space.symbols) if alone else ():
            other = self.answer(symbol.set_to(2 * symbol.of(self.sizes), self.sizes))
            grown = next(iter(other.shapes.values())) if other else shapes[0]
            for own in list(alone) if symbol not in alone else ():
                (slot,) = own.factors
                if grown[slot[1] or 0] == 2 * self.sizes[slot]:
                    factor = self.sizes[slot] // symbol.of(self.sizes)
                    at = space.symbols.index(symbol)
                    symbol = space.symbols[at] = replace(
                        symbol, factors={**symbol.factors, slot: factor}
                    )
                    space.symbols.remove(own)
                    alone.remove(own)

    def _tie_unseen(self) -> None:
        """Equal sizes of different arrays stay equal if each is free alone, and no result has it.

        A reference that takes those apart has mostly left out a check, as for keys and values.
        """
        usual, symbols = self.answer(), self.space.symbols
        firsts: dict[int, Symbol] = {}
        for symbol in [each for each in symbols if len(each.factors) == 1]:
            other = self.answer(symbol.set_to(2 * symbol.of(self.sizes), self.sizes))
            forms = (
                [shape for name, shape in answer.shapes.items() if not name.startswith(GRADIENT)]
                for answer in (usual, other)
                if answer
            )
            if other and usual and operator.ne(*forms):
                continue
            size = symbol.of(self.sizes)
            first = firsts.setdefault(size, symbol)
            if {k for k, _ in first.factors}.isdisjoint(k for k, _ in symbol.factors):
                step = math.lcm(first.step, symbol.step)
                firsts[size] = symbols[symbols.index(first)] = Symbol(
                    {**first.factors, **symbol.factors}, step
                )
                symbols.remove(symbol)

    def find_symbols(self) -> None:
        """The fewest slots that can change together are one size."""
        for left in self._groups(self._movable):
            subsets = (s for n in range(1, len(left)) for s in itertools.combinations(left, n))
            for subset in list(itertools.islice(subsets, _MOST_SUBSETS)):
                if set(subset) <= set(left) and self._try_symbol(subset):
                    left = [slot for slot in left if slot not in subset]
            if left and not self._try_symbol([(k, d) for k, d in left if d is not None]):
                self._try_symbol(left)
        # Some keep a ratio, as a rotary table's half of a head does.
        for first, second in itertools.combinations(self._groups(self._movable), 2):
            if {*first, *second} <= set(self._movable):
                self._try_symbol([*first, *second])
        # Any other 1 may be there to broadcast.
        rank = max((self.space.leaves[k].ndim for k in self.space.domains), default=0)
        firsts = [(k, 0) for k in self.space.domains if self.space.leaves[k].ndim == rank > 1]
        if firsts and all(self.sizes[slot] == 1 for slot in firsts):
            self._try_symbol(firsts)
        self._tie_buffers()
        self._tie_unseen()
        self.space.symbols.sort(key=lambda s: min((k, d) for k, d in s.factors if d is not None))

    def _float_domains(self, leaf: int, sample: np.ndarray) -> Iterator[Domain]:
        if np.isfinite(sample).all() or leaf in self.space.standard.writes:  # and not a mask
            yield from (Domain(), Domain(0), Domain(0, 1))
        if np.isfinite(sample).all():
            yield Domain(float(sample.min()), float(sample.max()))

    def _integer_domain(self, leaf: int, sample: np.ndarray) -> Domain:
        """Indices fill the size that bounds them, and other integers the example's range."""
        for slot, size in self.sizes.items():
            if sample.max() < self.space.sizes[slot] and size < np.iinfo(sample.dtype).max:
                below, at = (self.takes(leaf, Domain(n, n)) for n in (size - 1, size))
                if below and not at:
                    self.space.bounds[leaf] = slot
                    return Domain(0, 0, tuple(np.unique(sample[sample < 0])[:_POOL].tolist()))
        return Domain(int(sample.min()), int(sample.max()))

    def widen_domains(self, given: Mapping[int, tuple[float, float]]) -> None:
        for k in list(self.space.domains):
            x = self.space.leaves[k]
            sample, is_sorted = _sample(x), _is_sorted(x)
            if k in given:
                self.space.domains[k] = Domain(*given[k], is_sorted=is_sorted)
                continue
            if DTYPES[arrays.dtype_of(x)].floating:
                choices = list(self._float_domains(k, sample))
            else:
                choices = [
                    Domain(0, 1) if sample.dtype == bool else self._integer_domain(k, sample)
                ]
            choices = [replace(domain, is_sorted=is_sorted) for domain in choices]
            self.space.domains |= next(({k: d} for d in choices if self.takes(k, d)), {})

    def find_scalars(self, usual: Answer) -> None:
        """A number without effect on the reference is the candidate's own, such as a block size."""
        space = self.space
        for k, value in enumerate(space.leaves):
            if type(value) not in (bool, int, float) or any(
                (k, None) in s.factors for s in space.symbols
            ):
                continue
            answers = {v: self.answer(scalars={k: v}) for v in scalars.near(value)}
            taken = {v: answer for v, answer in answers.items() if answer}
            if any(answer.digest != usual.digest for answer in taken.values()):
                space.scalars[k] = list(taken)
                continue
            for n, symbol in enumerate(space.symbols if taken and type(value) is int else ()):
                if value > 1 and value == symbol.of(space.sizes):  # a length that it is told
                    space.symbols[n] = replace(symbol, factors={**symbol.factors, (k, None): 1})
                    self.sizes = space.symbols[n].set_to(symbol.of(self.sizes), self.sizes)
                    break


def infer(
    subject: Subject,
    example: int,
    ask: Callable[[Trial], Answer | str],
    standard: Standard,
    ranges: Mapping[int, tuple[float, float]],
) -> tuple[Space, Sizes]:
    """With small sizes that the reference takes. Raises ValueError if it refuses the example."""
    leaves = arrays.leaves_of(subject.examples[example])
    sizes: dict[Slot, int] = {}
    for k, x in enumerate(leaves):
        if arrays.is_array(x):
            sizes |= {(k, d): int(size) for d, size in enumerate(x.shape)}
        elif type(x) is int:
            sizes[k, None] = x
    space = Space(example, leaves, subject.names(example), sizes, standard=standard)
    prober = _Prober(space, ask)
    prober.start_domains()
    if not prober.answer():
        error = ask(Trial(example, {}, standard))
        raise ValueError(f"the reference refuses example {example}: {error}")
    prober.find_symbols()
    prober.widen_domains(ranges)
    usual, again = prober.answer(), prober.answer()
    if not usual or not again:
        raise ValueError(f"the reference refuses example {example} with the given `values`")
    space.standard = replace(
        standard,
        writes=tuple(sorted({*standard.writes, *usual.changed})),
        compared=usual.changed,
        seed=None if usual.digest == again.digest else 0,
    )
    usual = prober.answer() or usual
    space.standard = replace(space.standard, typical=usual.sizes)
    prober.find_scalars(usual)
    return space, prober.sizes
