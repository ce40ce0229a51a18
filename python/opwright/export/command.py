"""`opwright export`."""

import logging
import operator
import zipfile
from pathlib import Path

import torch

from opwright.export import names
from opwright.export.exporter import export_c
from opwright.export.transformers_types import teaching_torch


def _check_archive(path: Path) -> None:
    """torch reads a damaged weight without a word. It can be told to write 0 for each checksum."""
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            for member in filter(operator.attrgetter("CRC"), archive.infolist()):
                with archive.open(member) as contents:
                    while contents.read(1 << 20):
                        pass
        except Exception as error:  # zipfile has many kinds for a damaged archive
            raise ValueError(
                f"{path} is damaged, or is not from torch.export.save: {error}"
            ) from error


def _load(path: Path) -> torch.export.ExportedProgram:
    """torch.export.load logs why it failed, and raises an error that does not say."""
    failures, log = list[BaseException](), logging.getLogger("torch.export")

    def intercept(record: logging.LogRecord) -> bool:
        if record.exc_info and record.exc_info[1]:
            failures.append(record.exc_info[1])
        return not record.exc_info

    def explain(error: Exception) -> Exception:
        reason = failures.pop() if failures else error
        return ValueError(f"torch.export.load cannot read {path}: {reason}")

    log.addFilter(intercept)
    try:
        return teaching_torch(lambda: torch.export.load(path), explain)
    except ImportError as error:
        raise ValueError(f"{path} needs transformers: {error}") from error
    finally:
        log.removeFilter(intercept)


def export(path: Path, folder: str, name: str, trust_size_one: bool) -> int:
    names.check_model_name(name)
    _check_archive(path)
    written = export_c(_load(path), None, folder, name, trust_size_one=trust_size_one)
    print(f"Wrote {written}. Run `make check` there.")
    return 0
