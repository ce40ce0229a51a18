"""SPEC-opinion: the reference computes what the cited function, or a peer, does."""

import pickle
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from opwright.contract import Contract
from opwright.contract.model import is_written
from opwright.registry import Entry
from opwright.testing.case import Case
from tools.gate.evidence import Evidence, NoEvidenceError
from tools.gate.opinion import trials
from tools.gate.opinion.trials import Outcome, Trial
from tools.gate.rules.verdicts import Verdict, gap, not_applicable, passed
from tools.workspace import own_file

# The share of the cases where torch may differ from a cited library. More is no mere corner.
_MOST_OVERRULED = 0.2


def _cases(evidence: Evidence) -> list[Case]:
    try:
        return [case for dtype in evidence.contract.dtypes for case in evidence.cases(dtype)]
    except NoEvidenceError:
        raise
    except Exception as error:  # reference.py draws a part of each
        message = f"the cases could not be made: {type(error).__name__}: {error}"
        raise NoEvidenceError(message, f"mend {evidence.subject.reference}") from error


def _hear(entry: Entry, chosen: Sequence[Trial]) -> tuple[list[Outcome], bool]:
    with tempfile.NamedTemporaryFile() as answer:
        done = subprocess.run(
            [sys.executable, "-m", "tools.gate.opinion.hearing", answer.name],
            input=pickle.dumps((entry, chosen)),
            capture_output=True,
        )
        if written := answer.read():
            return pickle.loads(written)
    last = "".join(done.stderr.decode(errors="replace").strip().splitlines()[-1:])[:300]
    raise NoEvidenceError(
        f"the comparison with the peers ended with status {done.returncode}: {last}",
        f"mend {entry.contract.file('reference.py')} or {entry.contract.file('peers.py')}",
    )


def _call(trial: Trial) -> str:
    def text(name: str, value: object) -> str:
        if not isinstance(value, np.ndarray):
            return repr(value)
        elements = f" = {np.array2string(value.ravel(), separator=', ')}" * (value.size <= 6)
        return f"{trial.dtypes[name]}{list(value.shape)}{elements}"

    return ", ".join(f"{name}: {text(name, value)}" for name, value in trial.arguments.items())


def _unconfirmed(
    contract: Contract, cases: Sequence[Case], asked: Sequence[Trial], confirmed: Sequence[Trial]
) -> Iterator[str]:
    """What the matrix has, and no confirmed case has."""
    wanted = {variant for case in cases for variant in trials.variants(contract, case)}
    yield from sorted(wanted.difference(*(trial.variants for trial in confirmed)))
    for param in contract.attributes:
        if param.type.startswith(("int", "float")):
            tried, known = ({t.arguments[param.name] for t in each} for each in (asked, confirmed))
            if len(known) == 1 < len(tried):
                yield f"any {param.name} but {known.pop()!r}"


def _exemptions(contract: Contract) -> str:
    return "; ".join(
        each.reason if each.condition.text == "True" else f"`{each.condition.text}`: {each.reason}"
        for each in contract.no_second_opinion
    )


def _verdict(
    contract: Contract, cases: Sequence[Case], heard: Sequence[tuple[Trial, Outcome]]
) -> Verdict:
    peers = contract.file("peers.py")
    exempt = f"say which calls and why in `no_second_opinion` in {contract.build_file}"
    disputed = [(trial, outcome.dispute) for trial, outcome in heard if outcome.dispute]
    overruled = [(trial, outcome.overruled) for trial, outcome in heard if outcome.overruled]
    if not disputed and len(overruled) > _MOST_OVERRULED * len(heard):
        disputed = overruled
    if disputed:
        trial, dispute = disputed[0]
        return gap(
            f"{dispute}\nThat is case {trial.id}, the smallest of {len(disputed)} that are "
            f"disputed in {len(heard)}: {_call(trial)}",
            f"mend whichever of {contract.file('reference.py')}, {peers} and the contract's "
            f"`reference` is wrong. If they differ by design, {exempt}",
        )

    asked = [(trial, outcome) for trial, outcome in heard if not trial.has_nan]
    confirmed = [trial for trial, outcome in asked if len(outcome.confirmed) == len(trial.peers)]
    silences = Counter(
        silence
        for trial, outcome in asked
        if len(outcome.confirmed) < len(trial.peers)
        for silence in outcome.silences or [f"{peers} has no peer for the call"]
    )
    why = "".join(f"\n{count} times, {text}" for text, count in silences.most_common(3))
    fix = (
        f"make {peers} compute them without the reference's code, as "
        f"{own_file('docs/benchmarks.md')} shows; or {exempt}"
    )
    count = f"{len(confirmed)} of {len(asked)} cases"
    if 2 * len(confirmed) <= len(asked):
        return gap(f"only {count} have a second opinion{why}", fix)
    if missing := list(_unconfirmed(contract, cases, [trial for trial, _ in asked], confirmed)):
        return gap(f"no case with {', '.join(missing)} has a second opinion{why}", fix)

    who = sorted({peer for _, outcome in asked for peer in outcome.confirmed.values()})
    remarks = [f"{count} are confirmed, by {' or '.join(who)}"]
    if dtypes := sorted({case.dtype for case in cases} - {trial.dtype for trial in confirmed}):
        remarks.append(f"none in {', '.join(dtypes)}")
    if overruled:
        remarks.append(f"torch_eager differs from the cited library in {len(overruled)}")
    if contract.no_second_opinion:
        remarks.append(f"exempt: {_exemptions(contract)}")
    return passed("; ".join(remarks))


def second_opinion(evidence: Evidence) -> Verdict:
    contract = evidence.contract
    if not all(is_written(each.reason) for each in contract.no_second_opinion):
        return gap("`no_second_opinion` lacks a reason", f"write it in {contract.build_file}")
    cases = trials.needing_an_opinion(contract, _cases(evidence))
    if not cases and contract.no_second_opinion:
        return not_applicable(f"every call is exempt: {_exemptions(contract)}")
    chosen = trials.choose(contract, cases)
    outcomes, loaded_kernel = _hear(Entry(contract.name, evidence.subject.build("python")), chosen)
    if loaded_kernel:
        return gap(
            "a peer loaded an operator's kernel, so its opinion is not a second one",
            f"compute the answer in {contract.file('peers.py')} with the other library alone",
        )
    return _verdict(contract, cases, list(zip(chosen, outcomes, strict=True)))
