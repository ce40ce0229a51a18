"""Which names an operator and its arguments may have. They become C, C++ and Python identifiers."""

import keyword
import re
import sys

from opwright.contract.errors import FieldError

MAX_LENGTH = 48
_LOWER_CASE = (
    r"[a-z][a-z0-9_]*",
    "lower-case letters, digits and underscores, starting with a letter",
)
_C_WORDS = """
    alignas alignof asm auto bitand bitor bool case catch char class compl concept const constexpr
    decltype default delete do double enum errno explicit export extern false float friend goto
    inline int linux long mutable namespace new noexcept nullptr operator private protected public
    register requires restrict short signed sizeof static struct switch template this throw true
    typedef typeid typename typeof union unix unsigned using virtual void volatile xor
"""
C_KEYWORDS = frozenset(_C_WORDS.split())
# Taken by generated code, by the test matrix, or by expressions.
_ARGUMENTS = "out stream specs result dtype dtypes expected rng when len min max"
# An operator's own targets, what torch.ops keeps for itself, and files beside the operators.
_OPERATORS = "all bench catalogue cuda gate name ops opwright py torch"

# Namespaces of torch.ops that are torch's or ours, and what torch.ops keeps for itself.
_NAMESPACES = """
    aten c10d cuda debugprims export higher_order import_module inductor inductor_prims load_library
    loaded_libraries mkl mkldnn onednn onnx opwright opwright_ref prim prims profiler quantized
    quantized_decomposed rngprims sparse torch
"""
# A package of one of these names would hide, or be hidden by, one that its operators need.
_PACKAGES = " ".join(["jinja2 numpy opwright torch", *sys.stdlib_module_names])


def _check(name: str, what: str, pattern: str, shape: str, reserved: str) -> None:
    if not re.fullmatch(pattern, name, re.ASCII) or len(name) > MAX_LENGTH:
        raise FieldError(
            f"{name[:80]!r} is no valid {what}", f"use {shape}, {MAX_LENGTH} characters at most"
        )
    taken = C_KEYWORDS.union(reserved.split())
    if keyword.iskeyword(name) or name in taken or name.lower().startswith("ow_"):
        raise FieldError(
            f"the {what} {name!r} is reserved in C, Python, torch or Opwright", "choose another"
        )


def check_operator_name(name: str) -> None:
    shape = "lower-case words of letters and digits, joined by single underscores, as in rms_norm"
    _check(name, "operator name", r"[a-z][a-z0-9]*(_[a-z0-9]+)*", shape, _OPERATORS)
    if name.endswith(("_cuda", "_infer", "_test")):
        raise FieldError(
            f"{name!r} ends as generated names do", "avoid _cuda, _infer and _test at the end"
        )


def check_argument_name(name: str) -> None:
    _check(name, "argument name", *_LOWER_CASE, _ARGUMENTS)


def check_symbol(name: str) -> None:
    shape = "a capital, then letters, digits and underscores"
    _check(name, "size name", r"[A-Z]\w*", shape, "")


def check_wheel_names(package: str, namespace: str, distribution: str) -> None:
    _check(package, "package", *_LOWER_CASE, _PACKAGES)
    _check(namespace, "namespace", *_LOWER_CASE, _NAMESPACES)
    if distribution.lower() == "opwright":
        raise FieldError(
            f"the distribution {distribution!r} would replace Opwright's own", "choose another"
        )
