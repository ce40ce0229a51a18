"""opwright.verify: the test matrix, for any callable."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing
from typing import Any

from opwright.findings import GAP, NOT_APPLICABLE, PASS, Finding
from opwright.verification import arrays, summary
from opwright.verification.campaign import Campaign, Record
from opwright.verification.inference import infer
from opwright.verification.judge import COMPARED
from opwright.verification.options import Options, Range, listed
from opwright.verification.report import Report
from opwright.verification.subject import Standard, Subject
from opwright.verification.worker import FIRST_SECONDS, LostError, Worker


def subject_of(candidate: Any, reference: Any, examples: Iterable[Any]) -> Subject:
    if not callable(candidate) or not callable(reference):
        raise TypeError("the candidate and the reference must be callable")
    if arrays.is_array(examples) or not isinstance(examples, Iterable):
        raise TypeError("examples must be a list of argument tuples, such as [(x,)]")
    tuples = [tuple(each) if isinstance(each, tuple | list) else (each,) for each in examples]
    if not tuples or not all(any(map(arrays.is_array, arrays.leaves_of(t))) for t in tuples):
        raise ValueError("give examples that each have a real tensor or array, such as [(x,)]")
    return Subject(candidate, reference, tuples)


def _times(worker: Worker, count: int) -> Iterator[Finding]:
    for example in range(count):
        try:
            seconds = worker.call("time", example, 10 * FIRST_SECONDS)
        except LostError as lost:
            yield Finding("VER-speed", NOT_APPLICABLE, f"timing example {example} {lost}")
            continue
        ours, theirs = seconds["candidate"], seconds["reference"]
        times = f"{ours * 1e6:,.1f} us against {theirs * 1e6:,.1f} us"
        message = f"example {example}: {theirs / ours:.2f}x the reference's speed, {times}"
        yield Finding("VER-speed", PASS, message)


def verify(
    candidate: Callable[..., Any],
    reference: Callable[..., Any],
    examples: Iterable[Any],
    *,
    dtypes: Any = (),
    shapes: Callable[..., bool] | None = None,
    values: Range | Mapping[int | str, Range] | None = None,
    skip: str | Collection[str] = (),
    tolerance: float | None = None,
    writes: int | str | Collection[int | str] = (),
    seconds: float = 20,
    timeout: float | None = None,
    bench: bool = False,
) -> Report:
    """Holds `candidate` to `reference` on cases like `examples`, a list of argument tuples.

    Args:
      dtypes: Floating dtypes to try in place of the examples' own.
      shapes: A function of the arrays' shapes, which says whether to try them.
      values: (lowest, highest) for all floating arrays, or a dict of those by argument.
      skip: Families of cases to leave out, such as "nan" or "strides".
      tolerance: The error to allow, as a share of a result's largest element.
      writes: The arguments that the candidate may change, by position or name. Those that the
        reference changes need not be named.
      seconds: After about this long, the remaining cases are left out.
      timeout: The seconds after which a call has hung. By default it follows the earlier calls.
      bench: Whether to time a passing candidate beside the reference.

    Returns:
      A report with `ok` and `findings`. Each of its `failures` has a `script`.

    Raises:
      ValueError: An option is wrong, or the reference refuses an example.
    """
    subject = subject_of(candidate, reference, examples)
    names = [getattr(d, "__name__", str(d)).removeprefix("torch.") for d in listed(dtypes)]
    options = Options(
        names, shapes, values, listed(skip), tolerance, listed(writes), seconds, timeout
    )
    count = len(subject.examples)
    records: list[Record] = []
    with closing(Worker(subject)) as worker:
        for k in range(count):
            standard = Standard(options.written(subject, k), tolerance=tolerance)
            ranges = options.ranges(subject, k)
            space, _ = infer(subject, k, worker.ask, standard, ranges)
            campaign = Campaign(worker, space, options, seconds / count)
            campaign.run()
            records += campaign.records
        findings = list(summary.findings(subject, records, listed(skip)))
        if bench and not any(finding.verdict == GAP for finding in findings):
            findings += _times(worker, count)
    name = getattr(candidate, "__name__", type(candidate).__name__)
    return Report.of(name, findings, sum(record.outcome.kind == COMPARED for record in records))


def assert_verified(*args: Any, **options: Any) -> Report:
    """As `verify`, for a test: it raises AssertionError with the report and a script."""
    __tracebackhide__ = True
    report = verify(*args, **options)
    if not report.ok:
        scripts = (f"This repeats {each.rule}:\n\n{each.script}" for each in report.failures[:1])
        raise AssertionError("\n\n".join([str(report), *scripts]))
    return report
