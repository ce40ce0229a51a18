"""Each CUDA kernel's registers, spills and shared memory, from the cubins in its library.

They are what ptxas reports, which cannot be asked of a library that is built already.
"""

import io
import re
import struct
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

_CUBIN = 2  # the kind of an entry of a fat binary
_SIZED = 4  # the format of an attribute whose value follows it
_STACK_SIZE, _REGISTERS, _ANNOTATIONS = 0x12, 0x2F, 0x55
_SPILL = 1  # the annotation of an instruction that spills or refills
# A block gets this much more shared memory than it declares. From sm_90 on, a cubin counts it.
_RESERVED = 1024


@dataclass(frozen=True)
class Resources:
    registers: int
    spills: int  # instructions that store or load a spilled register
    local_bytes: int  # of a thread: spills, and arrays that are not in registers
    shared_bytes: int  # of a block, as far as it is static

    def blocks(self, architecture: int, threads: int, dynamic_bytes: int = 0) -> int:
        """How many blocks a multiprocessor holds at once."""
        warps = -(-threads // 32)
        # Each quarter of it has registers of its own, which a warp takes 256 at a time.
        by_registers = 16384 // (256 * -(-self.registers // 8)) * 4 // warps
        shared = (164 if architecture < 90 else 228) * 1024
        by_shared = shared // (self.shared_bytes + dynamic_bytes + _RESERVED)
        return min(32, 64 // warps, by_registers, by_shared)


def _cubins(library: Path) -> Iterator[tuple[int, ELFFile]]:
    """Each with its architecture."""
    with library.open("rb") as file:
        section = ELFFile(file).get_section_by_name(".nv_fatbin")
        data = section.data() if section else b""
    at = 0
    while at < len(data):
        header, size = struct.unpack_from("<6xHQ", data, at)
        at, end = at + header, at + header + size
        while at < end:
            kind, header, size, architecture = struct.unpack_from("<H2xIQ12xI", data, at)
            if kind == _CUBIN:
                yield architecture, ELFFile(io.BytesIO(data[at + header : at + header + size]))
            at += header + size


def _attributes(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Those whose value is pairs of words: each pair, after the attribute's number."""
    at = 0
    while at < len(data):
        form, attribute, size = struct.unpack_from("<BBH", data, at)
        size *= form == _SIZED
        if attribute in (_STACK_SIZE, _REGISTERS, _ANNOTATIONS):
            for first, second in struct.iter_unpack("<II", data[at + 4 : at + 4 + size]):
                yield attribute, first, second
        at += 4 + size


def _kernels_of(cubin: ELFFile, architecture: int) -> Iterator[tuple[str, Resources]]:
    sections = {section.name: section for section in cubin.iter_sections()}
    if ".nv.info" not in sections:
        return
    symbols = sections[".symtab"]
    assert isinstance(symbols, SymbolTableSection)
    facts = {
        (attribute, symbols.get_symbol(symbol).name): value
        for attribute, symbol, value in _attributes(sections[".nv.info"].data())
    }
    for name in (name for attribute, name in facts if attribute == _REGISTERS):
        notes = _attributes(sections[f".nv.info.{name}"].data())
        spills = sum(note[:2] == (_ANNOTATIONS, _SPILL) for note in notes)
        shared = sections[key]["sh_size"] if (key := f".nv.shared.{name}") in sections else 0
        shared = max(0, shared - _RESERVED * (architecture >= 90))
        local = facts.get((_STACK_SIZE, name), 0)
        yield name, Resources(facts[_REGISTERS, name], spills, local, shared)


def readable(symbols: list[str]) -> list[str]:
    """Without the parameters, so that a kernel which gains one is still the same kernel."""
    done = subprocess.run(
        ["c++filt", "--no-params"],
        input="\n".join(symbols),
        capture_output=True,
        text=True,
        check=True,
    )
    return re.sub(r"\(anonymous namespace\)::|\bow::|\b__(nv_)?", "", done.stdout).splitlines()


def kernels(library: Path) -> dict[tuple[str, int], Resources]:
    """By name and architecture."""
    found: dict[tuple[str, int], Resources] = {}
    for architecture, cubin in _cubins(library):
        own = dict(sorted(_kernels_of(cubin, architecture)))
        for name, resources in zip(readable(list(own)), own.values(), strict=True):
            while (name, architecture) in found:  # an overload
                name += "'"
            found[name, architecture] = resources
    return found


def static_bytes(library: Path) -> int:
    """Of its `__device__` variables."""
    sizes = [
        sum(s["sh_size"] for s in cubin.iter_sections() if s.name.startswith(".nv.global"))
        for _, cubin in _cubins(library)
    ]
    return max(sizes, default=0)
