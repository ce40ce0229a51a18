"""What a shared library holds."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import Section, SymbolTableSection

_DATA = (".data", ".bss", ".tdata", ".tbss", ".rodata", ".ldata", ".lbss", ".lrodata")


@contextmanager
def _loaded_sections(library: Path) -> Iterator[list[Section]]:
    with library.open("rb") as file:
        yield [s for s in ELFFile(file).iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_ALLOC]


def code_digest(library: Path) -> str:
    """Of all that runs. Debug information, which a comment can change, is left out."""
    digest = hashlib.sha256()
    with _loaded_sections(library) as sections:
        for section in sections:
            if section["sh_type"] == "SHT_NOBITS":
                digest.update(str(section["sh_size"]).encode())
            elif section["sh_type"] != "SHT_NOTE":
                digest.update(section.data())
    return digest.hexdigest()


def static_bytes(library: Path) -> int:
    """Of its variables and tables."""
    with _loaded_sections(library) as sections:
        return sum(section["sh_size"] for section in sections if section.name.startswith(_DATA))


def exports(library: Path) -> set[str]:
    with _loaded_sections(library) as sections:
        tables = [section for section in sections if isinstance(section, SymbolTableSection)]
        symbols = [symbol for table in tables for symbol in table.iter_symbols()]
    return {symbol.name for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF"}
