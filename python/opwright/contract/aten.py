"""The ATen calls that an operator can stand in for. Rules are parsed, and never executed."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from opwright.contract.errors import FieldError, choose_from
from opwright.contract.expression import MAX_LENGTH, Expression, Variable, parse_expression
from opwright.contract.schema import Param

_SYNTAX = (
    'write it as "gelu", "add.Tensor(a, b, alpha=1)" or "addmm(c, a, b) -> matmul(a, b) + c", '
    "and then any `if condition`"
)
_FUNCTION = re.compile(r"torch\.(?:nn\.functional\.|ops\.aten\.)?([A-Za-z_]\w*)", re.ASCII)


@dataclass(frozen=True)
class Name:
    text: str


ANYTHING = Name("_")
Term = Any  # a Name, a literal, or a tuple of terms


@dataclass(frozen=True)
class Rule:
    text: str
    operator: str
    overload: str | None  # None for each one that fits
    # The ATen call's arguments. Those that it leaves out must have their defaults.
    positional: tuple[Term, ...]
    keywords: Mapping[str, Term]
    arguments: Mapping[str, Term]  # ours
    addend: Name | None = None
    condition: Expression | None = None
    implied: bool = False  # by `reference`, so that it is no fault if it fits nothing


def _tree(text: str) -> ast.expr:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError):
        raise FieldError(f"`{text.strip()}` does not parse", _SYNTAX) from None


def _term(node: ast.expr) -> Term:
    match node:
        case ast.Name(name):
            return Name(name)
        case ast.List(items):
            return tuple(map(_term, items))
        case ast.Constant(None | int() | float() | str() as value):
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
    raise FieldError(
        f"`{ast.unparse(node)}` cannot be an argument", "use a name, _, a literal or a list of them"
    )


def _terms(call: ast.Call) -> tuple[tuple[Term, ...], dict[str, Term]]:
    keywords = {keyword.arg: _term(keyword.value) for keyword in call.keywords if keyword.arg}
    if len(keywords) < len(call.keywords):
        raise FieldError(f"`{ast.unparse(call)}` has ** or repeats a keyword", "name each once")
    return tuple(map(_term, call.args)), keywords


def _bare(params: Sequence[Param]) -> tuple[tuple[Term, ...], dict[str, Term]]:
    """What a name alone stands for: the tensors in order, and the other arguments by name."""
    tensors = tuple(Name(p.name) for p in params if p.is_tensor)
    return tensors, {p.name: Name(p.name) for p in params if not p.is_tensor}


def names_in(term: Term) -> Iterator[str]:
    if isinstance(term, Name):
        yield term.text
    elif isinstance(term, tuple):
        for item in term:
            yield from names_in(item)


def _our_call(
    text: str, name: str, params: Sequence[Param], results: int
) -> tuple[dict[str, Term], Name | None]:
    tree, addend = _tree(text), None
    match tree:
        case ast.BinOp(product, ast.Add(), ast.Name(added)) if results == 1:
            tree, addend = product, Name(added)
    if not isinstance(tree, ast.Call) or ast.unparse(tree.func) != name:
        fix = f"write `{name}(...)`" + f" or `{name}(...) + name`" * (results == 1)
        raise FieldError(f"`{text.strip()}` is no call of this operator", fix)
    positional, keywords = _terms(tree)
    arguments = dict(zip((p.name for p in params if not p.keyword_only), positional, strict=False))
    if len(arguments) < len(positional) or arguments.keys() & keywords.keys():
        fix = f"pass each of {', '.join(p.name for p in params)} at most once"
        raise FieldError(f"`{ast.unparse(tree)}` has too many arguments", fix)
    return arguments | keywords, addend


def _check(rule: Rule, params: Sequence[Param]) -> None:
    pattern = (*rule.positional, *rule.keywords.values())
    bound = [name for name in names_in(pattern) if name != ANYTHING.text]
    used = list(names_in((*rule.arguments.values(), rule.addend)))
    known = {param.name: param for param in params}
    for name, term in rule.arguments.items():
        if not (param := known.get(name)):
            raise FieldError(f"the operator has no argument `{name}`", choose_from(name, known))
        is_choice = not (param.choices and isinstance(term, str)) or term in param.choices
        if not any(names_in(term)) and not (param.accepts(term) and is_choice):
            fix = choose_from(term, param.choices) if param.choices else f"pass a {param.type}"
            raise FieldError(f"`{name}` cannot be {term!r}", fix)
    for param in params:
        if param.name not in rule.arguments and not param.has_default:
            raise FieldError(f"nothing gives `{param.name}`", "name it in the ATen call")
    for name in used:
        if name not in bound:
            raise FieldError(f"the ATen call has no `{name}`", choose_from(name, bound))
    for name in bound:
        if bound.count(name) > 1:
            raise FieldError(f"the ATen call has `{name}` twice", "rename one")
        if name not in used:
            raise FieldError(f"`{name}` is not used", "write _ if its value makes no difference")


def _parse(
    text: str, name: str, params: Sequence[Param], results: int, dtypes: tuple[str, ...]
) -> Rule:
    calls, *conditions = re.split(r" if\b", text, maxsplit=1)
    theirs, arrow, ours = calls.partition("->")
    tree = _tree(theirs)
    match tree.func if isinstance(tree, ast.Call) else tree:
        case ast.Name(operator):
            overload = None
        case ast.Attribute(ast.Name(operator), overload) if operator not in ("aten", "torch"):
            pass
        case _:
            fix = "write its name, with no namespace, as in `mm` or `add.Tensor`"
            raise FieldError(f"`{theirs.strip()}` names no ATen operator", fix)

    positional, keywords = _terms(tree) if isinstance(tree, ast.Call) else _bare(params)
    own = [each for each in names_in((*positional, *keywords.values())) if each != ANYTHING.text]
    arguments, addend = (
        _our_call(ours, name, params, results) if arrow else ({n: Name(n) for n in own}, None)
    )
    condition = parse_expression(conditions[0]) if conditions else None
    if condition:
        scope = {p.name: p.variable for p in params} | {"dtype": Variable("str", choices=dtypes)}
        condition.check(scope, "bool")
    rule = Rule(text, operator, overload, positional, keywords, arguments, addend, condition)
    _check(rule, params)
    return rule


def parse_rule(
    text: str, name: str, params: Sequence[Param], results: int, dtypes: tuple[str, ...]
) -> Rule:
    """One entry of `aten`, for the operator `name`."""
    text = " ".join(text.split())
    if len(text) > MAX_LENGTH:
        raise FieldError(f"a rule has {len(text)} characters", f"keep it to {MAX_LENGTH}")
    try:
        return _parse(text, name, params, results, dtypes)
    except FieldError as fault:
        raise FieldError(f'in "{text}", {fault.problem}', fault.fix) from None


def implied_rules(reference: str, params: Sequence[Param]) -> tuple[Rule, ...]:
    """The bare name of the torch function that `reference` is, if it is one and nothing more."""
    if not (function := _FUNCTION.fullmatch(reference)):
        return ()
    arguments = {p.name: Name(p.name) for p in params}
    return (Rule(reference, function[1], None, *_bare(params), arguments, implied=True),)
