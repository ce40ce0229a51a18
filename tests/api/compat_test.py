"""The first test to run on a new release of torch.

It reads compat.py as text, since importing it would stop at the first name that is gone.
"""

import ast
import pkgutil
import sys

import torch
import transformers
from torch.autograd import forward_ad

from opwright import registry

SOURCE = (registry.PACKAGE / "_torch/compat.py").read_text()


def imported(tree):
    return [
        f"{node.module}.{alias.name}"
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module.startswith("torch")
        for alias in node.names
    ]


def attributes(tree):
    """The private ones that it reads from objects, with a dot or by a string."""
    nodes = list(ast.walk(tree))
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    names |= {node.value for node in nodes if isinstance(node, ast.Constant)}
    return sorted(name for name in map(str, names) if name.startswith("_"))


def resolves(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


def missing_from(source):
    tree, x, module = ast.parse(source), torch.ones(2), torch.nn.Identity()
    torch._dynamo.mark_static_address(x)
    owners = [x, forward_ad, torch.ops.aten.relu.default]
    owners += [torch.compile(module, backend="eager"), torch.export.export(module, (x,))]
    owners += [transformers.PreTrainedConfig(), transformers.PreTrainedModel]
    return [name for name in imported(tree) if not resolves(name)] + [
        f".{name}" for name in attributes(tree) if not any(hasattr(own, name) for own in owners)
    ]


def test_torch_has_every_private_name():
    missing = missing_from(SOURCE)
    assert not missing, f"torch {torch.__version__} lacks {', '.join(missing)}"


def test_a_name_is_imported_on_first_use():
    from opwright._torch import compat

    assert compat.inductor_config is sys.modules["torch._inductor.config"]
    assert vars(compat)["inductor_config"] is compat.inductor_config
    assert not hasattr(compat, "no_such_name")


def test_each_missing_name_is_reported():
    moved = SOURCE.replace("import _is_tracing", "import _gone").replace("._dynamo.source", "._no")
    moved = moved.replace("op._schema", "op._plan").replace('"_orig_mod"', '"_inner"')
    assert set(missing_from(moved)) - set(missing_from(SOURCE)) == {
        "torch._C._gone",
        "torch._no.ConstantSource",
        "._plan",
        "._inner",
    }
