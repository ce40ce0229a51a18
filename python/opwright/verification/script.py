"""A failing case, as a script that repeats it."""

import base64
import math
import os
import sys
import textwrap
import zlib
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from opwright.verification import arrays
from opwright.verification.arrays import Array
from opwright.verification.domain import Drawing
from opwright.verification.subject import Subject, Trial

_SHOWN = 48  # elements
_HEAD = """\
import sys
from importlib import import_module
from math import inf, nan

from opwright.verification.repeat import *
"""


def _pickled(value: Any) -> str:
    try:
        text = base64.b64encode(zlib.compress(cloudpickle.dumps(value))).decode()
    except Exception:
        return f"missing({repr(value)[:80]!r})"
    return 'unpickled("""\n' + "\n".join(textwrap.wrap(text, 96)) + '\n""")'


def _folder_of(function: Any) -> list[str]:
    """Where its module is imported from, unless that is installed."""
    name = str(getattr(function, "__module__", ""))
    file = getattr(sys.modules.get(name), "__file__", None)
    if not file or "site-packages" in file:
        return []
    depth = name.count(".") + 1 + file.endswith("__init__.py")
    return [os.path.abspath(file).rsplit(os.sep, depth)[0]]


def _callable(function: Any) -> str:
    module, name = getattr(function, "__module__", None), getattr(function, "__name__", "")
    if module != "__main__" and getattr(sys.modules.get(module or ""), name, None) is function:
        return f"import_module({module!r}).{name}"
    return _pickled(function)


class _Code(str):
    __repr__ = str.__str__


def _leaf(x: Any) -> Any:
    if not isinstance(x, Array):
        return x if x is None or type(x) in (bool, int, float, str) else _Code(_pickled(x))
    if 0 < math.prod(x.shape) <= _SHOWN:
        source = repr(x.values.tolist())
    else:
        source = repr(x.source) if isinstance(x.source, Drawing) else _pickled(x.values)
    return _Code(f"Array({x.dtype!r}, {source}, {x.placement!r}, {x.home!r}, {x.requires_grad})")


def script(subject: Subject, trial: Trial, timeout: float) -> str:
    arguments = arrays.rebuilt(subject.examples[trial.example], map(_leaf, subject.leaves(trial)))
    functions = {"candidate": subject.candidate, "reference": subject.reference}
    folders = dict.fromkeys(folder for f in functions.values() for folder in _folder_of(f))
    lines = [_HEAD, *[f"sys.path[:0] = {list(folders)!r}"] * bool(folders)]
    lines += [f"{name} = {_callable(function)}" for name, function in functions.items()]
    lines += ["arguments = (", *(f"    {argument!r}," for argument in arguments), ")"]
    lines += [f"standard = {trial.standard!r}"]
    lines += [f"sys.exit(repeat(candidate, reference, arguments, standard, {timeout:.0f}))"]
    return "\n".join(lines) + "\n"
