"""torch.export knows the classes that transformers' models return only once it is told of them."""

import importlib
import re
from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")


def _teach_torch(complaint: str) -> str | None:
    """Registers the class that one of torch's errors names, and returns its name."""
    unknown = re.search(r"(?:Deserializing |<class ')((transformers[\w.]*)\.\w+)", complaint)
    if not unknown:
        return None
    importlib.import_module(unknown[2])
    if unknown[1].endswith(".DynamicCache"):
        support = importlib.import_module("transformers.integrations.executorch")
        support.register_dynamic_cache_export_support()
    return unknown[1]


def teaching_torch(
    attempt: Callable[[], _Result], explain: Callable[[Exception], Exception]
) -> _Result:
    """Repeats `attempt` while it fails on a new class. `explain` makes the error of a failure."""
    taught = set()
    while True:
        try:
            return attempt()
        except Exception as error:
            failure = explain(error)
            if not (name := _teach_torch(str(failure))) or name in taught:
                raise failure from error
            taught.add(name)
