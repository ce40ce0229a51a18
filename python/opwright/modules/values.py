"""The values of a module file, in all the spellings that are in use. Each raises FieldError."""

import math
import re

from opwright.contract.dtypes import DTYPES, FLOAT8, LEADING
from opwright.contract.errors import FieldError, choose_from
from opwright.contract.sizes import Shape, parse_shape, parse_size
from opwright.contract.text import quoted
from opwright.modules.document import Node
from opwright.modules.model import NUMBERS

_SHORT_FAMILIES = {"fp": "float", "f": "float", "bf": "bfloat", "i": "int", "u": "uint"}
_NICKNAMES = {"half": "float16", "double": "float64", "long": "int64", "boolean": "bool"}
_TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _found(node: Node) -> str:
    kinds = {list: "a list", dict: "a mapping", type(None): "nothing"}
    return f"found {kinds.get(type(node.value)) or quoted(node.value)}"


def text(node: Node) -> str:
    if not isinstance(node.value, str) or not node.value.strip():
        raise FieldError(_found(node), "write a word or a line of text")
    return node.value.strip()


def prose(node: Node) -> str:
    """Any value, as one line: notes come as lists and mappings too."""
    if isinstance(node.value, dict):
        return "; ".join(f"{key}: {prose(value)}" for key, value in node.value.items())
    if isinstance(node.value, list):
        return "; ".join(map(prose, node.value))
    return " ".join((node.value or "").split())


def items(node: Node) -> list[Node]:
    """A list. One value stands for a list of one."""
    return node.value if isinstance(node.value, list) else [] if node.value is None else [node]


def mapping(node: Node) -> dict[str, Node]:
    if not isinstance(node.value, dict):
        raise FieldError(_found(node), "write a mapping, as in `{name: x}`")
    return node.value


def number(node: Node) -> int | float:
    written = node.value.strip() if isinstance(node.value, str) else ""
    if re.fullmatch(r"[-+]?\d[\d_]{0,18}(?<!_)", written):
        return int(written.replace("_", ""))
    try:
        if math.isfinite(value := float(written)):
            return value
    except ValueError:
        pass
    raise FieldError(_found(node), "write a number, such as 64 or 1e-5")


def whole(node: Node, least: int = 0, most: int = 2**63 - 1) -> int:
    value = number(node)
    if value != int(value) or not least <= value <= most:
        raise FieldError(_found(node), f"write a whole number from {least} to {most}")
    return int(value)


def truth(node: Node) -> bool:
    if (written := prose(node).lower()) not in _TRUTH:
        raise FieldError(_found(node), "write true or false")
    return _TRUTH[written]


def dtype(node: Node) -> str:
    if (written := text(node)) == LEADING:
        return LEADING
    name = re.sub(r"^(\w+\.)?(dt_)?", "", written.lower())
    if short := re.fullmatch(rf"({'|'.join(_SHORT_FAMILIES)})(\d+)", name):
        name = _SHORT_FAMILIES[short[1]] + short[2]
    name = _NICKNAMES.get(name, name)
    allowed = dict.fromkeys([*DTYPES, *NUMBERS, LEADING])
    if name in FLOAT8:
        raise FieldError(f"{name} is not supported in modules", "write kernel.c whole")
    if name not in allowed:
        raise FieldError(f"{quoted(written)} is no dtype", choose_from(name[:80], allowed))
    return name


def shape(node: Node) -> Shape:
    if isinstance(node.value, list):
        return tuple(parse_size(text(item)) for item in node.value)
    if isinstance(node.value, dict):
        raise FieldError(_found(node), "write a shape, as in `[B, N]`")
    return parse_shape(node.value or "")
