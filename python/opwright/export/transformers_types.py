"""torch.export knows the classes that transformers' models return only once it is told of them."""

import importlib
import re


def teach_torch(complaint: str) -> str | None:
    """Registers the class that one of torch's errors names, and returns its name."""
    unknown = re.search(r"(?:Deserializing |<class ')((transformers[\w.]*)\.\w+)", complaint)
    if not unknown:
        return None
    importlib.import_module(unknown[2])
    if unknown[1].endswith(".DynamicCache"):
        support = importlib.import_module("transformers.integrations.executorch")
        support.register_dynamic_cache_export_support()
    return unknown[1]
