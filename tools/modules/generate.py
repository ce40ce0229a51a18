"""Writes the C and CUDA that wire an operator's modules. op_library runs this."""

import argparse
import sys
from pathlib import Path

from opwright.contract import load
from opwright.contract.dtypes import HALVES
from opwright.modules.subject import Subject
from tools.generate import kernel_call, text
from tools.generate.rendering import templates_in
from tools.modules import tuning_record
from tools.modules.dialect import Dialect

_TEMPLATES = templates_in(Path(__file__).parent / "templates")


def generate(subject: Subject, package: str, name: str) -> str:
    """wired.h, the operator's kernel; stages.h, that of NAME_stages; or the .cuh of either."""
    design, contract, on_cuda = subject.design, subject.contract, name.endswith(".cuh")
    assert contract
    kernel = "kernel.cu" if on_cuda else "kernel.c"
    has_kernel = subject.path.with_name(kernel).exists()
    if not has_kernel and (mixed := [p.name for p in contract.inputs if len(p.dtypes) > 1]):
        raise ValueError(
            f"{contract.build_file}: `{mixed[0]}` may have several dtypes, and modules take one.\n"
            f"  Fix: allow it one, or write a {kernel} that converts it and calls run_modules."
        )
    winners = tuning_record.winners(design, subject.path.with_name(tuning_record.NAME))
    return _TEMPLATES.get_template(f"{Path(name).stem}.h.j2").render(
        design=design,
        c=Dialect(design, contract, on_cuda),
        cuda=on_cuda,
        HALVES=HALVES,
        built=subject.having(kernel),
        unroll=lambda module: winners.get(module, module.unroll_list[0]),
        include=lambda stem: text.c_string(f"{package}/{stem}{kernel}".lstrip("/")),
        has_kernel=has_kernel,
        args=kernel_call.arguments(contract),
        unfinished=text.c_string(subject.progress),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contract", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("package")
    parser.add_argument("outputs", type=Path, nargs="+")
    options = parser.parse_args()
    try:
        subject = Subject.load(options.file, load(options.contract))
        for path in options.outputs:
            path.write_text(generate(subject, options.package, path.name), encoding="utf-8")
    except ValueError as error:
        print(error, file=sys.stderr)
        return 1
    if len(subject.having("kernel.c")) < len(subject.design.modules):
        print(subject.progress)
    return 0


if __name__ == "__main__":
    sys.exit(main())
