"""The benchmark's check of a peer's results against the operator's."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opwright.bench import agreement
from opwright.bench.artifact import Measurement
from opwright.bench.peers import Peers
from opwright.contract import Contract
from opwright.contract.dtypes import DTYPES, HALVES
from opwright.contract.model import BenchCase
from opwright.contract.resolve import bind, exemption
from opwright.contract.schema import Param

DISPUTED = "disputed"
_MOST_ELEMENTS = 1 << 20  # that are compared; a GPU's calibrated case is gigabytes
# A comparison or an index can go the other way where the peer rounds differently.
_OUTLIERS = 1e-3


def is_disputed(measurement: Measurement) -> bool:
    return measurement.agreement.startswith(DISPUTED)


def _allowed(contract: Contract, dtypes: tuple[str, str], device: str, ours: np.ndarray) -> float:
    """`dtypes` are those of the call and of the result."""
    if contract.kind == "image":
        return max(agreement.IMAGE_ROUNDING * agreement.largest(ours), ours.dtype.kind in "iu")
    if not DTYPES[dtypes[1]].floating:
        return float(DTYPES[dtypes[0]].floating and dtypes[1] != "bool")  # one step of a rounding
    if device == "cuda":  # torch may multiply in TF32, which has float16's precision
        dtypes = ("float16" if dtypes[0] == "float32" else dtypes[0], dtypes[1])
    return max(agreement.ROUNDING.get(dtype, 0) for dtype in dtypes) * agreement.largest(ours)


def _pairs(
    contract: Contract, arguments: Mapping[str, Any], result: Param, theirs: Any, ours: Any
) -> list[tuple[np.ndarray, np.ndarray]]:
    """A sample of each reading of the peer's result, with the same of the operator's."""
    shape = tuple(ours.shape)
    # It shares no factor with a side, so it meets every row, column and channel.
    step = -(-math.prod(shape) // _MOST_ELEMENTS)
    while math.gcd(step, math.prod(shape)) > 1:
        step += 1
    is_alike = step > 1 and tuple(getattr(theirs, "shape", ())) == shape
    readings = (
        [theirs] if is_alike else agreement.readings(contract, arguments, result, theirs, shape)
    )
    wanted, *given = (agreement.as_numbers(each.reshape(-1)[::step]) for each in (ours, *readings))
    return [(got, wanted) for got in given]


def _difference(
    contract: Contract,
    dtypes: tuple[str, str],
    device: str,
    pairs: list[tuple[np.ndarray, np.ndarray]],
) -> str:
    differences = []
    for got, wanted in pairs:
        wrong = agreement.errors(got, wanted) > _allowed(contract, dtypes, device, wanted)
        if wrong.mean() <= _OUTLIERS:
            return ""
        differences.append(agreement.difference(got, wanted, wrong))
    if not differences:
        return "has another shape"
    least = min(differences, key=lambda each: each.count)
    return (
        f"has {least.got:.6g} for {least.wanted:.6g}, and differs in "
        f"{least.count / least.size:.1%} of the elements"
    )


@dataclass
class Referee:
    """Hears the peers of one benchmark case."""

    contract: Contract
    case: BenchCase
    dtype: str
    device: str
    notes: set[str]
    _disputes: dict[str, str] = field(default_factory=dict)  # by peer
    _agreeing: set[str] = field(default_factory=set)

    @property
    def _where(self) -> str:
        return f"{self.contract.name} in {self.dtype}"

    def _differences(
        self, peers: Peers, results: Sequence[Any], peer: str, given: Any
    ) -> dict[str, str]:
        """By result."""
        contract, found = self.contract, {}
        shapes = [tuple(ours.shape) for ours in results]
        theirs = agreement.by_result(contract, given, shapes)
        if equivalence := peers.equivalence():
            theirs = agreement.in_canonical_form(equivalence, peers.arguments, theirs, shapes)
            results = equivalence.canonical(
                peers.arguments, list(map(agreement.as_numbers, results))
            )
        for result, ours in zip(contract.results, results, strict=True):
            name, dtypes = result.name, (self.dtype, result.dtype_for(self.dtype))
            try:
                if math.prod(ours.shape):
                    pairs = _pairs(contract, peers.arguments, result, theirs.get(name), ours)
                    found[name] = _difference(contract, dtypes, self.device, pairs)
            except (TypeError, ValueError) as error:
                self.notes.add(f"{self._where}: the `{name}` of {peer} is not checked: {error}")
        return {name: how for name, how in found.items() if how}

    def _only_rounds(self, peers: Peers, results: Sequence[Any]) -> bool:
        """torch adds up some long sums in the call's own dtype."""
        if self.dtype not in (*HALVES, "float32"):
            return False
        try:
            precise = peers.more_precisely()
        except Exception:  # it has only some dtypes, or no room
            return False
        return not self._differences(peers, results, "eager", precise)

    def admits(self, peers: Peers, results: Sequence[Any], peer: str, given: Any) -> bool:
        """Whether a peer that returned `given` may be timed against the operator's `results`."""
        source = "eager" if peer == "inductor" else peer
        differences = self._differences(peers, results, peer, given)
        if not differences:
            self._agreeing.add(peer)
            return True
        is_miscompiled = peer == "inductor" and "eager" in self._agreeing
        if source == "eager" and not is_miscompiled and self._only_rounds(peers, results):
            return True
        binding = bind(self.contract, self.case.shapes, self.case.attributes)
        for name, how in differences.items():
            if reason := exemption(self.contract, binding, self.dtype, source, name):
                self.notes.add(
                    f"{self._where}: the `{name}` of {peer} differs, by design: {reason}"
                )
            elif is_miscompiled:
                self.notes.add(f"{self._where} has no inductor peer: its `{name}` {how}")
                return False
            else:
                self._disputes[peer] = f"the `{name}` of {peer} {how}"
                return False
        return True

    def verdict(self) -> str:
        """In place of the agreement with the reference, which may share the operator's fault."""
        if not self._disputes:
            return ""
        how = "; ".join(self._disputes.values())
        if agreement.cites_any(self.contract, self._agreeing):
            self.notes.add(
                f"{self._where} agrees with the library it cites, but {how}, so it is not timed"
            )
            return ""
        return (
            f"{DISPUTED}: in {self.dtype}, {how}. Such a peer is not timed. Mend the kernel and "
            f"its reference, or {self.contract.file('peers.py')}, or say why in `no_second_opinion`"
        )
