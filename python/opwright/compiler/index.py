"""Sizes and positions: integer polynomials in symbols, loop variables and quotients.

A constant is always a plain int. `x % d` is kept as `x - d * (x // d)`, so an index that one
reshape takes apart and another puts together cancels by itself.
"""

from __future__ import annotations

import itertools
import math
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

_serials = itertools.count()
_compounds: weakref.WeakValueDictionary[Any, Atom] = weakref.WeakValueDictionary()


class Atom:
    """A factor of a term. `low` and `high` bound it, and hold no loop variable."""

    def __init__(self, low: Ix | None, high: Ix | None, hint: int, free: Iterable[Var]) -> None:
        self.low, self.high, self.hint, self.free = low, high, hint, frozenset(free)
        self.serial = next(_serials)

    @property
    def index(self) -> Index:
        return Index({(self,): 1})


class Symbol(Atom):
    """An integer that is given at run time. `hint`, a usual value, guides speed alone."""

    def __init__(self, name: str, hint: int, low: int | None = 0) -> None:
        super().__init__(low, None, hint, ())
        self.name = name


class Var(Atom):
    """A loop variable, from 0 to below `extent`."""

    def __init__(self, extent: Ix) -> None:
        super().__init__(0, extent - 1, hint(extent) // 2, (self,))
        self.extent = extent


class Applied(Atom):
    """A quotient, a minimum or a maximum of two indices: `function` is "//", "min" or "max"."""

    def __init__(self, function: str, a: Ix, b: Ix) -> None:
        varying = free(a) | free(b)
        low, high = _bounds_of(function, a, b) if varying else (None, None)
        if not isinstance(low, int):
            signs = (is_nonnegative(a), is_nonnegative(b))
            low = 0 if (any(signs) if function == "max" else all(signs)) else low
        super().__init__(low, high, hint(_PICK[function](hint(a), hint(b))), varying)
        self.function, self.a, self.b = function, a, b


def _bounds_of(function: str, a: Ix, b: Ix) -> tuple[Ix | None, Ix | None]:
    def both(x: Ix | None, y: Ix | None) -> Ix | None:
        return None if x is None or y is None else _PICK[function](x, y)

    def either(x: Ix | None, y: Ix | None) -> Ix | None:
        return x if y is None else y

    if function == "min":
        return both(lower(a), lower(b)), either(upper(a), upper(b))
    if function == "max":
        return either(lower(a), lower(b)), both(upper(a), upper(b))
    divisor = b if not free(b) and is_nonnegative(b) else None
    return both(lower(a), divisor), both(upper(a), divisor)


class Computed(Atom):
    """An int64 expression, such as an element of a tensor."""

    def __init__(self, value: Any) -> None:
        # It varies even without a loop variable, so it must never pass for a size.
        super().__init__(None, None, 1, value.free | {DATA})
        self.value = value


class Index:
    """A sum of monomials. `==` compares their form; there is no order."""

    __slots__ = ("_hash", "free", "terms")

    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = terms
        self.free: frozenset[Var] = frozenset().union(*(a.free for m in terms for a in m))
        self._hash = hash(frozenset(terms.items()))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Index) and self._hash == other._hash and self.terms == other.terms

    def __bool__(self) -> bool:
        raise TypeError("the value of this size is known only at run time")

    def __add__(self, other: Ix) -> Ix:
        return total((self, other)) if isinstance(other, int | Index) else NotImplemented

    def __mul__(self, other: Ix) -> Ix:
        if not isinstance(other, int | Index):
            return NotImplemented
        if other == 1:
            return self
        return _sum_of_terms(
            (tuple(sorted(m + n, key=lambda atom: atom.serial)) if n else m, c * d)
            for m, c in self.terms.items()
            for n, d in terms(other).items()
        )

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Ix:
        return self * -1

    def __sub__(self, other: Ix) -> Ix:
        return self + -other if isinstance(other, int | Index) else NotImplemented

    def __rsub__(self, other: Ix) -> Ix:
        return -self + other

    def __floordiv__(self, other: Ix) -> Ix:
        return _quotient(self, other)

    def __rfloordiv__(self, other: Ix) -> Ix:
        return _quotient(other, self)

    def __mod__(self, other: Ix) -> Ix:
        return self - self // other * other

    def __rmod__(self, other: Ix) -> Ix:
        return other - other // self * self


Ix: TypeAlias = int | Index
Monomial: TypeAlias = tuple[Atom, ...]


def terms(x: Ix) -> Mapping[Monomial, int]:
    return x.terms if isinstance(x, Index) else {(): x} if x else {}


def _sum_of_terms(pairs: Iterable[tuple[Monomial, int]]) -> Ix:
    summed: dict[Monomial, int] = {}
    for monomial, coefficient in pairs:
        summed[monomial] = summed.get(monomial, 0) + coefficient
    kept = {monomial: c for monomial, c in summed.items() if c}
    return Index(kept) if any(kept) else kept.get((), 0)


def total(values: Iterable[Ix]) -> Ix:
    return _sum_of_terms(pair for value in values for pair in terms(value).items())


def product(values: Iterable[Ix]) -> Ix:
    result: Ix = 1
    for value in values:
        result = result * value
    return result


def free(x: Ix) -> frozenset[Var]:
    return x.free if isinstance(x, Index) else frozenset()


def hint(x: Ix) -> int:
    if isinstance(x, int):
        return x
    return sum(c * math.prod(atom.hint for atom in m) for m, c in x.terms.items())


def atoms(x: Ix) -> Iterator[Atom]:
    """Also those inside quotients, minima and maxima."""
    for atom in dict.fromkeys(atom for monomial in terms(x) for atom in monomial):
        yield atom
        if isinstance(atom, Applied):
            yield from atoms(atom.a)
            yield from atoms(atom.b)


def computed(value: Any) -> Index:
    return _compound(value, lambda: Computed(value))


def _compound(key: Any, make: Callable[[], Atom]) -> Index:
    atom = _compounds.get(key)
    if atom is None:
        atom = _compounds[key] = make()
    return atom.index


def substitute(x: Ix, replace: Callable[[Atom], Ix | None]) -> Ix:
    """Puts `replace(atom)` for each atom, unless that is None, and simplifies."""

    def image(atom: Atom) -> Ix | None:
        if not isinstance(atom, Applied):
            return replace(atom)
        a, b = substitute(atom.a, replace), substitute(atom.b, replace)
        return None if a is atom.a and b is atom.b else _PICK[atom.function](a, b)

    images = {atom: image(atom) for atom in {atom for m in terms(x) for atom in m}}
    if all(new is None for new in images.values()):
        return x
    found = {atom: atom.index if new is None else new for atom, new in images.items()}
    return total(product(found[atom] for atom in m) * c for m, c in terms(x).items())


def _bound(x: Ix, high: bool) -> Ix | None:
    if not free(x):
        return x
    parts: list[Ix] = []
    for varying, factor in by_variables(x).items():
        rises = is_nonnegative(factor)
        if varying and not rises and not is_nonnegative(-factor):
            return None
        if len(varying) > 1 and not all(is_nonnegative(atom.index) for atom in varying):
            return None
        ends = [atom.high if rises == high else atom.low for atom in varying]
        if any(end is None for end in ends):
            return None
        parts.append(factor * product(end for end in ends if end is not None))
    return total(parts)


def lower(x: Ix) -> Ix | None:
    return _bound(x, False)


def upper(x: Ix) -> Ix | None:
    return _bound(x, True)


def is_nonnegative(x: Ix) -> bool:
    """Whether that can be proved."""
    least = lower(x)
    if not isinstance(least, Index):
        return least is not None and least >= 0
    lows = {atom: atom.low for monomial in least.terms for atom in monomial}
    if not all(isinstance(low, int) for low in lows.values()):
        return False
    # With each atom counted from its least value, no term may pull the sum down.
    shifted = total(
        product(atom.index + lows[atom] for atom in m) * c  # type: ignore[operator]
        for m, c in least.terms.items()
    )
    return all(c >= 0 for c in terms(shifted).values())


def is_within(x: Ix, extent: Ix) -> bool:
    return is_nonnegative(x) and is_nonnegative(extent - 1 - x)


def by_variables(x: Ix) -> dict[Monomial, Ix]:
    """Each product of varying atoms, with its factor, which does not vary."""
    groups: dict[Monomial, list[tuple[Monomial, int]]] = {}
    for monomial, c in terms(x).items():
        fixed = tuple(atom for atom in monomial if not atom.free)
        groups.setdefault(tuple(a for a in monomial if a.free), []).append((fixed, c))
    return {varying: _sum_of_terms(pairs) for varying, pairs in groups.items()}


def step(x: Ix, var: Var) -> Ix | None:
    """What `x` gains when `var` gains 1, if that is always the same."""
    groups = by_variables(x)
    if any(var in atom.free for varying in groups if varying != (var,) for atom in varying):
        return None
    return groups.get((var,), 0)


def exact_quotient(x: Ix, d: Ix) -> Ix | None:
    """x / d, if the polynomial d divides the polynomial x."""

    def leading(value: Ix) -> tuple[Monomial, int]:
        return max(terms(value).items(), key=lambda t: (len(t[0]), [-a.serial for a in t[0]]))

    if d == 0:
        return None
    result: Ix = 0
    factors, scale = leading(d)
    while x != 0:
        monomial, coefficient = leading(x)
        if coefficient % scale or any(monomial.count(a) < factors.count(a) for a in factors):
            return None
        rest = list(monomial)
        for atom in factors:
            rest.remove(atom)
        part = _sum_of_terms([(tuple(rest), coefficient // scale)])
        result, x = result + part, x - part * d
    return result


def _split(x: Ix, d: Ix) -> tuple[Ix, Ix]:
    """(q, r) with x = q d + r, where q has the terms that d divides."""
    whole: list[Ix] = []
    for varying, factor in by_variables(x).items():
        pieces = (
            [factor] if len(terms(d)) > 1 else [_sum_of_terms([t]) for t in terms(factor).items()]
        )
        for piece in pieces:
            if not varying and isinstance(piece, int) and isinstance(d, int):
                whole.append(piece // d)
            elif (part := exact_quotient(piece, d)) is not None:
                whole.append(part * _sum_of_terms([(varying, 1)]))
    q = total(whole)
    return q, x - q * d


def _quotient(x: Ix, d: Ix) -> Ix:
    # Only the elements of an empty tensor divide by 0, and they are never computed.
    if d == 0 or x == 0:
        return 0
    if isinstance(d, int) and (isinstance(x, int) or d < 0):
        return x // d if isinstance(x, int) else -x // -d
    if d == 1:
        return x
    if free(d) or not is_nonnegative(d):
        return _compound(("//", x, d), lambda: Applied("//", x, d))
    q, r = _split(x, d)
    if r == 0 or is_within(r, d):
        return q
    if is_within(r + d, d):
        return q - 1
    for varying, factor in by_variables(r).items():
        inner = varying[0] if len(varying) == 1 else None
        if isinstance(inner, Applied) and inner.function == "//" and factor == 1:  # noqa: SIM102
            if not free(inner.b) and is_nonnegative(inner.b):
                return q + (inner.a + (r - inner.index) * inner.b) // (inner.b * d)
        if varying and factor != 1 and is_nonnegative(factor):
            rest = exact_quotient(d, factor)
            coarse, fine = _split(r, factor)
            if rest is not None and is_within(fine, factor):
                return q + coarse // rest
    return q + _compound(("//", r, d), lambda: Applied("//", r, d))


def minimum(a: Ix, b: Ix) -> Ix:
    if is_nonnegative(b - a):
        return a
    return b if is_nonnegative(a - b) else _compound(("min", a, b), lambda: Applied("min", a, b))


def maximum(a: Ix, b: Ix) -> Ix:
    if is_nonnegative(a - b):
        return a
    return b if is_nonnegative(b - a) else _compound(("max", a, b), lambda: Applied("max", a, b))


def ceil_div(x: Ix, d: Ix) -> Ix:
    return (x + d - 1) // d


def flatten(indices: Sequence[Ix], shape: Sequence[Ix]) -> Ix:
    """The position in row-major order."""
    flat: Ix = 0
    for index, size in zip(indices, shape, strict=True):
        flat = flat * size + index
    return flat


def unflatten(flat: Ix, shape: Sequence[Ix]) -> tuple[Ix, ...]:
    """The inverse of `flatten`, for a position that is in range."""
    indices: list[Ix] = []
    for d, size in enumerate(shape):
        above = _quotient(flat, product(shape[d + 1 :]))
        is_first = all(earlier == 1 for earlier in shape[:d])
        wraps = 0 if is_first else _quotient(flat, product(shape[d:]))
        indices.append(0 if size == 1 else above - wraps * size)
    return tuple(indices)


_PICK: dict[str, Callable[[Ix, Ix], Ix]] = {"//": _quotient, "min": minimum, "max": maximum}
# Stands among the free variables of whatever depends on a tensor's elements.
DATA = Var(2)
