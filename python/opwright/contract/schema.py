"""An operator's arguments and results, in torch's schema syntax."""

import ast
import re
from dataclasses import dataclass, replace
from typing import Any

from opwright.contract.dtypes import LEADING
from opwright.contract.errors import FieldError, choose_from
from opwright.contract.expression import Variable
from opwright.contract.names import check_argument_name

TYPES = ("Tensor", "int", "float", "bool", "str", "int[]", "float[]")
RESULT = "out"  # the name of a single result
_EXAMPLE = 'write it as "(Tensor x, float eps=1e-6) -> Tensor"'
_PARAM = re.compile(
    r"(\w+)(?:\[(\d{0,2}|[*CS])\]|\[([1-9])\]\[([1-9])\])?(\??) (\w+)(?: ?= ?(.+))?"
)
_ALIASED = re.compile(r"Tensor ?\((\w+)(!?)\)")
# What torch's schemas have and ours do not, each with what to write in its place.
_UNSUPPORTED = {
    r"Tensor\??(\(.*\))?\[": ("a list of tensors", "name each tensor"),
    r"Scalar\b": ("a Scalar", "write `float` or `int`"),
    r"SymInt\b": ("a SymInt", "write `int`, which torch.compile can make symbolic"),
    r"Generator\b": ("a Generator", 'write `int? seed=None`, and set seed = "seed"'),
    r"ScalarType\b": ("a dtype argument", "give the result's dtype in `tensor_dtypes`"),
    r"(Device|Layout|MemoryFormat)\b": ("such an option", "remove it: results follow the inputs"),
}
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "int": (int,),
    "float": (int, float),
    "bool": (bool,),
    "str": (str,),
}


@dataclass(frozen=True)
class Param:
    name: str
    type: str
    optional: bool = False
    length: int = 0  # of a list; 0 for any. One number then stands for that many.
    keyword_only: bool = False
    has_default: bool = False
    default: Any = None
    choices: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = (LEADING,)
    columns: int = 0  # of a matrix, which is a list of `length` numbers, row after row
    # Of a list of any length, for which one number may stand: "*", "C" if it is by channel, or "S"
    # if it is by side.
    extent: str = ""
    is_double: bool = False  # a float that reaches any kernel unrounded
    is_seed: bool = False  # C needs a number. If its default is None, Python draws one.
    alias: str = ""  # of an argument that is written: the `a` of `Tensor(a!)`
    # Of a result: the written argument whose new value it is.
    updates: str | None = None
    is_returned: bool = True  # by the form that writes

    @property
    def is_tensor(self) -> bool:
        return self.type == "Tensor"

    @property
    def repeats(self) -> int:
        """The length of the list that one number stands for; 0 if none may."""
        return 0 if self.columns else self.length or int(bool(self.extent))

    @property
    def variable(self) -> Variable:
        return Variable(self.type, self.optional, self.choices)

    def dtype_for(self, leading: str) -> str:
        """The first dtype that this tensor may have in a call of dtype `leading`."""
        return leading if self.dtypes[0] == LEADING else self.dtypes[0]

    def normalised(self, value: Any) -> Any:
        """`value` as the kernel sees it: a list as a tuple of its full length."""
        if value is None or not self.type.endswith("[]"):
            return value
        if not isinstance(value, list | tuple):
            return (value,) * self.repeats
        if self.columns and all(isinstance(row, list | tuple) for row in value):
            return tuple(item for row in value for item in row)
        return tuple(value)

    def accepts(self, value: object) -> bool:
        """Whether `value` is a literal of this argument's type."""
        if value is None or self.is_tensor:
            return value is None and self.optional
        items: list[Any] = [value]
        if self.type.endswith("[]"):
            items = list(self.normalised(value))
            if self.length not in (0, len(items)) or not (
                self.repeats or isinstance(value, list | tuple)
            ):
                return False
        kinds = _PYTHON_TYPES[self.type.removesuffix("[]")]
        return all(
            type(item) in kinds and (isinstance(item, str) or abs(item) < 2**63) for item in items
        )


def _split(text: str) -> list[str]:
    """Splits at the commas that are outside brackets."""
    return [part.strip() for part in re.split(r",(?![^\[]*\])", text) if part.strip()]


def _parse_written(text: str, aliased: re.Match[str], keyword_only: bool) -> Param:
    if not aliased[2]:
        fix = f"write `Tensor`, or `Tensor({aliased[1]}!)` if it is written"
        raise FieldError(f"`{text}` asks for a view, which is not supported", fix)
    param = _parse_param("Tensor" + text[aliased.end() :], keyword_only)
    if param.optional:
        problem = f"`{param.name}` is written and optional, which is not supported"
        raise FieldError(problem, "remove the `?`")
    return replace(param, alias=aliased[1])


def _parse_param(text: str, keyword_only: bool) -> Param:
    for pattern, (what, fix) in _UNSUPPORTED.items():
        if re.match(pattern, text):
            raise FieldError(f"`{text}` is {what}, which is not supported", fix)
    if aliased := _ALIASED.match(text):
        return _parse_written(text, aliased, keyword_only)
    if text.startswith("double "):
        return replace(
            _parse_param(text.replace("double", "float", 1), keyword_only), is_double=True
        )
    match = _PARAM.fullmatch(text)
    if not match:
        raise FieldError(f"`{text}` is not a type and a name", _EXAMPLE)
    base, length, rows, columns, optional, name, default = match.groups()
    extent = length if length in ("*", "C", "S") else ""
    length = "" if extent else int(rows) * int(columns) if rows else length
    kind = base + ("" if length is None else "[]")
    if kind not in TYPES:
        raise FieldError(f"`{kind}` is no supported type", choose_from(kind, TYPES))
    if optional and length is not None:
        raise FieldError(f"the list `{name}` is optional", "give it the default [] instead")
    check_argument_name(name)
    try:
        value = ast.literal_eval(default) if default else None
    except (SyntaxError, ValueError, TypeError):
        value = ...
    value = tuple(value) if isinstance(value, list) else value
    param = Param(name, kind, bool(optional), int(length or 0), keyword_only, bool(default), value)
    param = replace(param, columns=int(columns or 0), extent=extent)
    if default and not param.accepts(value):
        fix = f"write a literal {kind}" + ("" if optional else f", or `{kind}?` to allow None")
        raise FieldError(f"the default of `{name}` is {default}", fix)
    return param


def _parse_results(text: str, written: list[Param]) -> tuple[Param, ...]:
    """The new value of each written argument comes first."""
    parts = _split(text[1:-1]) if re.fullmatch(r"\(.*\)", text) else [text]
    aliases = [param.alias for param in written]
    if len(set(aliases)) < len(aliases):
        raise FieldError("two written arguments share a letter", "give each its own: a!, b!")
    results = []
    for param in written:
        is_returned = parts[:1] in (
            [f"Tensor({param.alias}!)"],
            [f"Tensor({param.alias}!) {param.name}"],
        )
        parts = parts[is_returned:]
        results.append(
            Param(f"new_{param.name}", "Tensor", updates=param.name, is_returned=is_returned)
        )
    if any(map(_ALIASED.match, parts)):
        fix = "return only written arguments so: first, and in their order"
        raise FieldError(f"the result `{text}` has an alias that is not supported", fix)
    if parts == ["Tensor"]:
        results.append(Param(RESULT, "Tensor"))
    elif len(parts) + len(results) > (not written) and all(
        re.fullmatch(r"Tensor \w+", part) for part in parts
    ):
        results += [_parse_param(part, keyword_only=False) for part in parts]
    else:
        raise FieldError(
            f"the result is `{text}`",
            "return `Tensor`, or name several, as in `(Tensor y, Tensor state)`; or write to a "
            "`Tensor(a!)` argument",
        )
    return tuple(results) if len(results) > 1 else (replace(results[0], name=RESULT),)


def parse_schema(text: str) -> tuple[tuple[Param, ...], tuple[Param, ...]]:
    """The arguments and the results."""
    match = re.fullmatch(r"\((.*)\) ?-> ?(.+)", " ".join(text.split()))
    if not match:
        raise FieldError(f"`{text}` is not arguments, an arrow and a result", _EXAMPLE)
    params: list[Param] = []
    keyword_only = False
    for part in _split(match[1]):
        if part == "*":
            keyword_only = True
            continue
        param = _parse_param(part, keyword_only)
        if params and params[-1].has_default and not param.has_default and not keyword_only:
            raise FieldError(
                f"`{param.name}` has no default, but follows one that has", "reorder them"
            )
        if param.is_tensor and keyword_only:
            raise FieldError(f"the tensor `{param.name}` is keyword-only", "move it before the `*`")
        params.append(param)
    results = _parse_results(match[2], [param for param in params if param.alias])
    names = [param.name for param in (*params, *results)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise FieldError(f"`{repeated[0]}` is named twice", "rename one")
    if not params or not params[0].is_tensor or params[0].optional:
        raise FieldError("the first argument is not a tensor", _EXAMPLE)
    return tuple(params), results
