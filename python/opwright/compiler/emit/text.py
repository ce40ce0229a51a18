"""C for constants, strings and indices."""

import math
import re
from collections.abc import Callable, Container

import numpy as np

from opwright.compiler import index as ix
from opwright.compiler.index import Atom, Ix
from opwright.contract.dtypes import DTYPES, HALVES

HALF_SUFFIX = {name: DTYPES[name].stored.removeprefix("ow_") for name in HALVES}


def c_type(dtype: str) -> str:
    """Of a value; an element in memory is DTYPES[dtype].stored."""
    return "bool" if dtype == "bool" else DTYPES[dtype].computed


def number(value: float, dtype: str) -> str:
    if dtype == "bool":
        return "true" if value else "false"
    if not DTYPES[dtype].floating:
        return "INT64_MIN" if value == -(2**63) else f"{value}{'u' * (value >= 2**63)}"
    if not math.isfinite(value):
        special = "NAN" if math.isnan(value) else "INFINITY"
        return "-" * (math.copysign(1, value) < 0) + "(double)" * (dtype == "float64") + special
    return repr(float(value)) if dtype == "float64" else f"{np.float32(value)!s}f"


def string(text: str) -> str:
    plain = re.compile(rb"[\w .,:;()\[\]%<>=+*'-]")
    pieces = (bytes([byte]) for byte in text.encode())
    return '"' + "".join(b.decode() if plain.match(b) else f"\\{b[0]:03o}" for b in pieces) + '"'


def comment(text: str) -> str:
    return re.sub(r"[^\w .,:()\[\]-]", "_", text, flags=re.ASCII)


def operand(text: str) -> str:
    """In brackets, unless it binds tighter than any operator."""
    bare = text
    while (shorter := re.sub(r"\([^()\[\]]*\)|\[[^()\[\]]*\]", "@", bare)) != bare:
        bare = shorter
    return text if re.fullmatch(r"\w[\w.]*@*|@|[\d.]+e[-+]\d+f?", bare) else f"({text})"


def index(value: Ix, name: Callable[[Atom], str], named: Container[Atom] = ()) -> str:
    """`name` gives the C of a symbol, a variable, a computed atom, and those that are `named`."""

    def factor(atom: Atom) -> str:
        if atom in named or not isinstance(atom, ix.Applied):
            return operand(name(atom))
        a, b = index(atom.a, name, named), index(atom.b, name, named)
        if atom.function != "//":
            return f"ow_{atom.function}_i64({a}, {b})"
        if isinstance(atom.b, int) and ix.is_nonnegative(atom.a):
            return f"({operand(a)} / {b})"
        return f"ow_quotient({a}, {b})"

    def term(monomial: ix.Monomial, size: int) -> str:
        factors = [factor(atom) for atom in sorted(monomial, key=lambda atom: not atom.free)]
        return " * ".join(factors + [str(size)] * (size != 1 or not factors))

    if isinstance(value, int):
        return number(value, "int64")
    ordered = sorted(value.terms.items(), key=lambda t: (t[1] < 0, not t[0], -abs(t[1])))
    text = "".join(f" {'-' if c < 0 else '+'} {term(m, abs(c))}" for m, c in ordered)
    return text[3:] if text[1] == "+" else "-" + text[3:]
