"""Shape patterns, such as "[..., D]"."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass

from opwright.contract.errors import FieldError
from opwright.contract.expression import Expression, parse_tree


@dataclass(frozen=True)
class Dim:
    size: Expression
    or_one: bool = False  # written `size | 1`: the dimension may be broadcast


@dataclass(frozen=True)
class Pattern:
    text: str
    batched: bool  # starts with `...`, which stands for any leading dimensions
    dims: tuple[Dim, ...]
    # Written `like(x)` or `like(x, wanted)`: that input's shape; [0] if absent or not wanted.
    like: str | None = None
    wanted: Expression | None = None

    @property
    def is_image(self) -> bool:
        """In an image operator. Any other tensor there is a table, of which each image has one."""
        return len(self.dims) == 3

    def fits_rank(self, rank: int) -> bool:
        return rank >= len(self.dims) if self.batched else rank == len(self.dims)


@dataclass(frozen=True)
class Signature:
    """One way that the shapes of a call may fit together."""

    patterns: Mapping[str, Pattern]  # by argument or result
    symbols: Mapping[str, tuple[str, int]]  # the argument, and its dimension counted from the end
    when: Expression | None = None
    results: frozenset[str] = frozenset()


def parse_pattern(text: str) -> Pattern:
    tree = parse_tree(text)
    match tree:
        case ast.Call(ast.Name("like"), [ast.Name(model), *rest], []) if len(rest) < 2:
            wanted = Expression.of(rest[0]) if rest else None
            return Pattern(ast.unparse(tree), False, (), model, wanted)
    if not isinstance(tree, ast.List):
        raise FieldError(f"`{text}` is not a list of sizes", 'write it as "[..., D]" or "[M, K]"')
    items = tree.elts
    batched = bool(items) and ast.unparse(items[0]) == "..."
    dims = []
    for item in items[batched:]:
        match item:
            case ast.BinOp(size, ast.BitOr(), ast.Constant(1)):
                dims.append(Dim(Expression.of(size), or_one=True))
            case ast.Constant(value) if value is ...:
                raise FieldError(f"`...` is not first in `{text}`", "put it first, once")
            case _:
                dims.append(Dim(Expression.of(item)))
    return Pattern(ast.unparse(tree), batched, tuple(dims))
