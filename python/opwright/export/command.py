"""`opwright export`."""

import importlib
import logging
import re
import zipfile
from pathlib import Path

import torch

from opwright.export import names
from opwright.export.exporter import export_c


class _Failures(logging.Filter):
    """torch.export.load logs why it failed, and raises an error that does not say."""

    def __init__(self) -> None:
        super().__init__()
        self.errors: list[BaseException] = []

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info and record.exc_info[1]:
            self.errors.append(record.exc_info[1])
        return not record.exc_info


def _load(path: Path) -> torch.export.ExportedProgram:
    failures, log = _Failures(), logging.getLogger("torch.export")
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError(f"{path} is not a whole file from torch.export.save")
    imported = set()
    log.addFilter(failures)
    try:
        while True:
            try:
                return torch.export.load(path)
            except Exception as error:
                reason = str(failures.errors.pop() if failures.errors else error)
                # A class of outputs is known to torch only once its module is imported.
                missing = re.search(r"Deserializing (transformers[\w.]*)\.\w+ ", reason)
                if not missing or missing[1] in imported:
                    raise ValueError(f"torch.export.load cannot read {path}: {reason}") from error
                imported.add(missing[1])
                importlib.import_module(missing[1])
    except ImportError as error:
        raise ValueError(f"{path} needs transformers: {error}") from error
    finally:
        log.removeFilter(failures)


def export(path: Path, folder: str, name: str) -> int:
    names.check_model_name(name)
    written = export_c(_load(path), None, folder, name)
    print(f"Wrote {written}. Run `make check` there.")
    return 0
