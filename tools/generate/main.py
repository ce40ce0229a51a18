"""Writes an operator's generated files from its contract. op_library runs this."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from opwright.contract import Contract, ContractError, describe, load
from opwright.contract.dtypes import DTYPES
from tools.generate import c_api, kernel_call, python_api, text
from tools.generate.c_infer import infer_body
from tools.generate.rendering import templates_in

_TEMPLATES = templates_in(Path(__file__).parent / "templates")


def generate(contract: Contract, kernel: str, cuda_kernel: str) -> Iterator[tuple[str, str]]:
    """Each file's name and text. The kernels are given as the paths to include them by."""
    context = {
        "op": contract,
        "kernel": kernel,
        "cuda_kernel": cuda_kernel,
        "args": kernel_call.arguments(contract),
        "tensor_count": len(contract.inputs) + len(contract.outputs),
        "DTYPES": DTYPES,
        "c": c_api,
        "calls": kernel_call,
        "describe": describe,
        "py": python_api,
        "text": text,
    }

    def render(template: str, **more: Any) -> str:
        return _TEMPLATES.get_template(template).render(**context, **more)

    name = contract.name
    yield f"{name}.h", render("header.h.j2")
    yield f"{name}.op.c", render("op.c.j2", infer=infer_body(contract))
    for dtype in contract.cpu_dtypes:
        yield f"{name}.{dtype}.c", render(f"{contract.driver}.c.j2", dtype=DTYPES[dtype])
    first = next(dtype for dtype in DTYPES.values() if dtype.name in contract.dtypes)
    yield f"{name}.scratch.c", render("scratch.c.j2", dtype=first)
    if contract.cuda_dtypes:
        yield (
            f"{name}.launch.cu",
            render(f"{contract.kind if contract.kind == 'image' else contract.driver}.cu.j2"),
        )
        yield f"{name}.cuda.c", render("cuda.c.j2")
    yield "binding.py", render("binding.py.j2", stub=False)
    yield "binding.pyi", render("binding.py.j2", stub=True)
    yield f"{name}.md", render("page.md.j2")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contract", type=Path)
    parser.add_argument("kernel")
    parser.add_argument("cuda_kernel")
    parser.add_argument("outputs", type=Path, nargs="+")
    options = parser.parse_args()
    try:
        files = dict(generate(load(options.contract), options.kernel, options.cuda_kernel))
    except ContractError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    for path in options.outputs:
        path.write_text(files[path.name], encoding="utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
