"""`opwright verify`. The command's other parts import this, so it imports little."""

import argparse
import sys
from typing import Any

from opwright.files import user_path, write_atomically


def add_to(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)
    add = parser.add_argument
    add("candidate", metavar="CANDIDATE", help="FILE.py:NAME, a dotted name, or a KernelBench file")
    add(
        "--reference", metavar="FUNCTION", help="likewise; for KernelBench, the file that has Model"
    )
    for flag, metavar, hint in (
        ("--example", "PYTHON", "one call's arguments: 'torch.randn(8, 64), 0.5'"),
        ("--dtype", "NAME", "a floating dtype to try in place of the examples'"),
        ("--skip", "NAME", "a family of cases to leave out, such as nan or strides"),
        ("--writes", "ARGUMENT", "the position or name of one that may change"),
    ):
        add(flag, action="append", default=[], metavar=metavar, help=f"{hint}; may be repeated")
    add("--shapes", metavar="PYTHON", help="which to try: 'lambda x: x[-1] <= 4096'")
    add("--values", metavar="PYTHON", help="their range: '0, 1', or by argument '{0: (0, inf)}'")
    add("--tolerance", type=float, help="the error to allow, as a share of the largest element")
    add("--seconds", type=float, default=20, help="the time for the cases; by default %(default)s")
    add("--timeout", type=float, help="the seconds after which a call has hung")
    add(
        "--device", choices=["cpu", "cuda"], help="for a KernelBench file; by default a GPU, if any"
    )
    add("--bench", action="store_true", help="time a passing candidate beside the reference")
    add("--format", choices=["text", "json"], default="text")
    add("--scripts", metavar="DIR", help="write each failure's script there, rather than print it")


def _subject(options: argparse.Namespace) -> tuple[Any, Any, Any]:
    from opwright.verification import loading

    if options.candidate.endswith(".py") and not options.example:
        return loading.problem(options.candidate, options.reference, options.device)
    if not options.reference or not options.example:
        raise ValueError("give --reference and --example, as in --example 'torch.randn(8, 64)'")
    candidate, scope = loading.function_at(options.candidate)
    reference, more = loading.function_at(options.reference)
    return candidate, reference, [loading.evaluated(text, more | scope) for text in options.example]


def run(options: argparse.Namespace) -> int:
    from opwright.verification.api import verify
    from opwright.verification.loading import evaluated

    subject = _subject(options)
    try:
        report = verify(
            *subject,
            dtypes=options.dtype,
            shapes=options.shapes and evaluated(options.shapes, {}),
            values=options.values and evaluated(options.values, {}),
            skip=options.skip,
            tolerance=options.tolerance,
            writes=[int(name) if name.isdecimal() else name for name in options.writes],
            seconds=options.seconds,
            timeout=options.timeout,
            bench=options.bench,
        )
    except TypeError as error:
        raise ValueError(error) from error
    is_text = options.format == "text"
    for failure in report.failures:
        if options.scripts:
            path = user_path(options.scripts) / f"repeat_{failure.rule.removeprefix('VER-')}.py"
            write_atomically(path, failure.script)
            print(f"{path} repeats {failure.rule}.", file=sys.stdout if is_text else sys.stderr)
        elif is_text:
            print(f"# This repeats {failure.rule}.\n{failure.script}")
    print(report if is_text else report.to_json())
    return int(not report.ok)
