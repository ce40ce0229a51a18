"""Functions, examples and KernelBench problems, as a command line names them."""

import builtins
import contextlib
import importlib
import math
import pkgutil
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

from opwright.files import user_path
from opwright.verification import arrays


@contextlib.contextmanager
def _blaming(what: str) -> Iterator[None]:
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    except Exception as error:
        raise ValueError(f"{what}: {type(error).__name__}: {error}") from error


def module_at(text: str) -> ModuleType:
    """It is imported by its name, so that a new process can import it too."""
    path = user_path(text)
    if not path.is_file() or path.suffix != ".py" or "." in path.stem:
        raise ValueError(f"{text} is no Python file with a name that can be imported")
    sys.path.insert(0, str(path.parent))
    with _blaming(text):
        module = importlib.import_module(path.stem)
    if not path.samefile(module.__file__ or "/"):
        raise ValueError(f"{text} has the name of the module {module.__file__}. Rename it.")
    return module


def function_at(text: str) -> tuple[Any, dict[str, Any]]:
    """For FILE.py:NAME, MODULE:NAME or a dotted name. With its file's globals."""
    file, _, name = text.rpartition(":")
    if text.endswith(".py"):
        raise ValueError(f"name a function in {text}, as in {text}:NAME")
    module = module_at(file) if file.endswith(".py") else None
    sys.path.append(str(user_path(".")))
    with _blaming(text):
        function = pkgutil.resolve_name(f"{module.__name__}:{name}" if module else text)
    return function, vars(module) if module else {}


def evaluated(text: str, scope: dict[str, Any]) -> Any:
    """The user's own Python, with `torch`, `np` and `inf`. Its random numbers are seeded."""
    known: dict[str, Any] = {"np": np, "numpy": np, "inf": math.inf, "__builtins__": builtins}
    np.random.seed(0)
    with _blaming(text):
        if "torch" in text or "torch" in sys.modules:
            known["torch"] = importlib.import_module("torch")
            known["torch"].manual_seed(0)
        return eval(text, known | scope)


def problem(candidate: str, reference: str | None, device: str | None) -> tuple[Any, Any, Any]:
    """ModelNew, Model and their example. One seed gives both the same weights."""
    scope = vars(module_at(candidate)) | (vars(module_at(reference)) if reference else {})
    for name in ("ModelNew", "Model", "get_inputs"):
        if name not in scope:
            raise ValueError(
                f"{candidate} has no {name}. Give FILE:FUNCTION with --reference and --example, or "
                "a file with Model, ModelNew, get_inputs and get_init_inputs."
            )
    import torch

    device = device or ("cuda" if torch.cuda.is_available() else "cpu")

    def seeded(make: Any, *args: Any) -> Any:
        torch.manual_seed(0)
        made = make(*args)
        moved = (
            x.to(device) if isinstance(x, torch.Tensor | torch.nn.Module) else x
            for x in arrays.leaves_of(made)
        )
        return arrays.rebuilt(made, moved)

    with _blaming(candidate):
        settings = seeded(scope.get("get_init_inputs", list))
        new, old = (seeded(scope[name], *settings) for name in ("ModelNew", "Model"))
        return new, old, [tuple(seeded(scope["get_inputs"]))]
