"""The code that decides a reference's answers, as digests that ignore how it is written."""

import ast
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import opwright

DIGEST = "sha256:"
# `arguments`, `samples` and LONGEST only choose the cases.
_DECIDING = ("reference", "magnitude", "must_equal", "ANY_ORDER", "ANY_LABELS")
_HELPERS = ("opwright.testing.images", "opwright.testing.tensors")
_UNIMPORTANT = {"annotation", "returns", "type_comment", "type_params", "kind", "ctx", "simple"}
_FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef
_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_ALWAYS = "the top level"  # in place of a name, for statements that may change any


def _is_filler(node: object) -> bool:
    match node:
        case ast.Expr(ast.Constant()) | ast.Pass():
            return True
    return False


def _plain(node: object) -> object:
    """A tree as lists. Unlike ast.dump and ast.unparse, it is the same in every Python."""
    match node:
        case ast.AnnAssign(target, _, ast.expr() as value):
            return _plain(ast.Assign([target], value))
        case ast.Constant(value):
            return ascii(value)
        case ast.JoinedStr(parts):  # some versions put empty strings among them
            return ["f", *(plain for plain in map(_plain, parts) if plain != "''")]
        case ast.AST():
            fields = {k: _plain(v) for k, v in ast.iter_fields(node) if k not in _UNIMPORTANT}
            return [type(node).__name__, {k: v for k, v in fields.items() if v not in (None, [])}]
        case list():
            return [_plain(item) for item in node if not _is_filler(item)]
    return node


def digest(trees: object) -> str:
    """Of syntax trees, or of nested lists of them."""
    text = json.dumps(_plain(trees), sort_keys=True)
    return DIGEST + hashlib.sha256(text.encode()).hexdigest()[:16]


def _children(node: ast.AST) -> Iterator[ast.AST]:
    for name, value in ast.iter_fields(node):
        if name not in _UNIMPORTANT:
            items = value if isinstance(value, list) else [value]
            yield from (item for item in items if isinstance(item, ast.AST))


def _in_scope(node: ast.AST) -> Iterator[ast.AST]:
    """The node and its descendants, but for those with a scope of their own."""
    yield node
    if not isinstance(node, _FUNCTIONS | _COMPREHENSIONS | ast.Lambda | ast.ClassDef):
        for child in _children(node):
            yield from _in_scope(child)


def _assigned(node: ast.AST) -> Iterator[str]:
    for part in _in_scope(node):
        match part:
            case ast.Name(name, ast.Store() | ast.Del()):
                yield name
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                yield name
            case ast.alias(name, alias):
                yield alias or name.partition(".")[0]


def _declared_global(node: ast.AST) -> set[str]:
    return {name for part in ast.walk(node) if isinstance(part, ast.Global) for name in part.names}


def _globals_used(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Name):
        return {node.id}
    used = {name for child in _children(node) for name in _globals_used(child)}
    if isinstance(node, _COMPREHENSIONS):
        own = {name for loop in node.generators for name in _assigned(loop.target)}
        return used - own | _globals_used(node.generators[0].iter)
    if isinstance(node, _FUNCTIONS | ast.Lambda):
        own = {part.arg for part in _children(node.args) if isinstance(part, ast.arg)}
        own |= {name for child in _children(node) for name in _assigned(child)}
        return used - own | _declared_global(node) | _globals_used(node.args)
    return used


def _owner(node: ast.expr) -> str:
    """The `a` of `a.b[0].c`."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else _ALWAYS


def _changed(statement: ast.stmt) -> set[str]:
    """The globals that a top-level statement sets, or may change in place."""
    names = {*_assigned(statement), *_declared_global(statement)}
    for part in _in_scope(statement):
        match part:
            case (
                ast.Attribute(ctx=ast.Store() | ast.Del())
                | ast.Subscript(ctx=ast.Store() | ast.Del())
            ):
                names.add(_owner(part))
            case ast.Expr(ast.Call(function)):
                names.add(_ALWAYS if isinstance(function, ast.Name) else _owner(function))
    return {_ALWAYS if name == "*" else name for name in names}


def _statements(path: Path) -> Iterator[ast.stmt]:
    """An import is one statement for each name, so that a name for a sample changes no other."""
    for statement in ast.parse(path.read_bytes(), path).body:
        match statement:
            case ast.Import(aliases):
                yield from (ast.Import([alias]) for alias in aliases)
            case ast.ImportFrom(module, aliases, level):
                yield from (ast.ImportFrom(module, [alias], level) for alias in aliases)
            case _:
                yield statement


def _definitions(path: Path) -> dict[str, list[ast.stmt]]:
    found: dict[str, list[ast.stmt]] = {}
    own: set[str] = set()  # the names that were not imported
    for statement in _statements(path):
        names = _changed(statement)
        # A decorator of the file's own may put the function in a table.
        if any(_globals_used(each) & own for each in getattr(statement, "decorator_list", [])):
            names.add(_ALWAYS)
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            own.update(_assigned(statement))
        for name in names:
            found.setdefault(name, []).append(statement)
    return found


def _imported(statement: ast.stmt) -> Iterator[tuple[str, str]]:
    """Pairs of a module and a name in it. The name is empty where it may be a whole module."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            for alias in node.names:
                yield module, alias.name
                yield f"{module.removesuffix('.')}.{alias.name}", ""


def deciding_code(reference: Path) -> dict[str, str]:
    """A digest of each global that the answers and their error scales depend on.

    Those of shared.py and of Opwright's helpers for references are among them.
    """
    package = Path(opwright.__file__).parent.parent
    paths = {".reference": reference, ".shared": reference.with_name("shared.py")}
    paths |= {name: package / f"{name.replace('.', '/')}.py" for name in _HELPERS}
    modules = {name: _definitions(path) for name, path in paths.items() if path.exists()}
    if ".reference" not in modules:
        raise FileNotFoundError(f"there is no {reference}")

    def needed_by(module: str, name: str) -> Iterator[tuple[str, str]]:
        yield module, _ALWAYS
        defined = modules.get(module, {})
        for statement in defined.get(name, []):
            yield from ((module, used) for used in _globals_used(statement))
            yield from _imported(statement)
            yield from (("", n.attr) for n in ast.walk(statement) if isinstance(n, ast.Attribute))
        for statement in defined.get(_ALWAYS, []) if name not in defined else []:
            yield from ((other, name) for other, what in _imported(statement) if what == "*")

    reached: set[tuple[str, str]] = set()
    pending = {(".reference", name) for name in _DECIDING}
    while pending:
        reached |= pending
        pending = {needed for key in pending for needed in needed_by(*key)}
        # Any attribute that is read may be that of a module which was imported whole.
        attributes = [name for module, name in reached if not module]
        pending |= {
            (whole, name) for whole in modules if (whole, "") in reached for name in attributes
        }
        pending -= reached
    return {
        f"{name} in {module if module in _HELPERS else module[1:] + '.py'}": digest(statements)
        for module, name in sorted(reached)
        if (statements := modules.get(module, {}).get(name))
    }
