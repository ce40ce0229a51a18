"""Only opwright/_torch/compat.py names a private API of torch. Tests may."""

import ast
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SOURCE = ["*.py", ":!*_test.py", ":!tests/", ":!*/tests/*", ":!python/opwright/_torch/compat.py"]
# An operator's name, such as aten._softmax, is part of its schema.
OPERATORS = re.compile(r"(^|\.)aten$|^torch\.ops\.\w+$")
STANDARD = {"_asdict", "_exit", "_fields", "_fields_", "_replace"}


def is_private(name):
    return name.startswith("_") and not name.endswith("__")


def is_private_path(path):
    package, *parts = path.split(".")
    return package == "torch" and parts[:1] != ["ops"] and any(map(is_private, parts))


def private_names(text):
    """Types are not known here, so any private attribute counts unless it is the file's own."""
    nodes = list(ast.walk(ast.parse(text)))
    own = {n.attr for n in nodes if isinstance(n, ast.Attribute) and ast.unparse(n.value) == "self"}
    own |= {n.name for n in nodes if isinstance(n, ast.FunctionDef)} | STANDARD
    for node in nodes:
        match node:
            case ast.Import(names=aliases):
                yield from filter(is_private_path, (alias.name for alias in aliases))
            case ast.ImportFrom(module=module, names=aliases):
                yield from filter(is_private_path, (f"{module}.{alias.name}" for alias in aliases))
            case ast.Constant(value=str(path)) if is_private_path(path):
                yield path
            case (
                ast.Attribute(value=owner, attr=name)
                | ast.Call(
                    func=ast.Name(id="getattr" | "hasattr" | "setattr"),
                    args=[owner, ast.Constant(value=name), *_],
                )
            ):
                if (
                    is_private(name)
                    and name not in own
                    and not OPERATORS.search(ast.unparse(owner))
                ):
                    yield f"{ast.unparse(owner)}.{name}"


def test_no_other_source_file_names_one():
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *SOURCE]
    files = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    files = [file for file in files if (ROOT / file).is_file()]
    assert "python/opwright/frontend/nodes.py" in files
    found = [f"{f}: {name}" for f in files for name in private_names((ROOT / f).read_text("utf-8"))]
    assert not found, "move these to python/opwright/_torch/compat.py:\n" + "\n".join(found)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("import torch._dynamo", ["torch._dynamo"]),
        ("from torch._ops import OpOverload", ["torch._ops.OpOverload"]),
        ("from torch.utils import _pytree as pytree", ["torch.utils._pytree"]),
        ("import_module('torch._inductor')", ["torch._inductor"]),
        ("torch._C.DispatchKey", ["torch._C"]),
        ("aten.add.Tensor._schema", ["aten.add.Tensor._schema"]),
        ("getattr(model, '_orig_mod', model)", ["model._orig_mod"]),
        ("aten._softmax, torch.ops.aten._softmax, torch.__version__", []),
        ("self._hash == other._hash", []),
    ],
)
def test_what_counts_as_one(text, found):
    assert list(private_names(text)) == found
