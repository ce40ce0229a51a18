"""What a built library keeps between calls, and so shares among its callers."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

# The C library's functions and variables with one state for the whole process.
_HIDDEN_STATE = re.compile(
    r"s?rand(om)?|(init|set)state|[dejlmns]rand48|seed48|lcong48|strtok|signgam|q?[ef]cvt|l64a"
    r"|asctime|ctime|gmtime|localtime|h(create|destroy|search)|tmpnam|mblen|mbtowc|wctomb"
    r"|setlocale|(put|set|unset|clear)env"
)
_READ_ONLY_SECTIONS = (".rodata", ".data.rel.ro", ".text", ".note", ".eh_frame", "*")
_THREAD_SECTIONS = (".tdata", ".tbss")
# The toolchain's own; and in the emulator, a block's memory and what no kernel can write.
_NOT_STATE = re.compile(
    r"^(__|DW\.ref\.|guard variable |std::|_(DYNAMIC|GLOBAL_OFFSET_TABLE_)$)"
    r"|\[abi:ow_(shared|constant)\]$"
)
# By source file: the settings and the pool of runtime/base, which tests/races/runtime_test.c runs
# under ThreadSanitizer.
_KNOWN = {
    "crtstuff.c": {"completed"},
    "isa.c": {"available", "available_text", "current", "unusable_setting"},
    "parallel.c": {
        *("torch_parallel_for", "torch_get_num_threads", "looked_for_torch"),
        *("requested", "from_environment", "processors", "unusable_setting"),
    },
    "pool.c": {"pool", "spins"},
    "scratch.c": {"at_thread_exit"},
    "streaming.c": {"reported"},
}
_OF_NVTX = {"nvtxGlobals_v3", "InitializeInjectionNvtx2_fnptr"}
_SYMBOL = re.compile(
    r"[0-9a-f]+ (?P<flags>.{7}) (?P<section>\S+)\s+(?P<size>[0-9a-f]+)\s+"
    r"(?:(?:\.hidden|\.protected|\.internal|\(?[A-Z]+_[\d.]+\)?) +)*(?P<name>.*)"
)


def _declaration(name: str, sources: Sequence[Path]) -> str | None:
    """Its file and line. Only a sanitized build has lines, and those are of code alone."""
    word = rf"[\s*&(]{re.escape(name)}\s*[\[=;,){{]"
    specifiers = r"[^(]*(\(\(.*\)\)[^(]*)?"  # with an attribute, but no parameters
    for pattern in (rf"\b(static|__device__)\b{specifiers}{word}", rf"^\w{specifiers}{word}"):
        for path in sources:
            for number, line in enumerate(path.read_text(errors="replace").splitlines(), 1):
                if re.search(pattern, line.partition("//")[0]):
                    return f"{path}:{number}"
    return None


def shared_state(library: Path, sources: Sequence[Path] = ()) -> Iterator[str]:
    """Describes each writable variable that is not thread-local, and each use of hidden state."""
    command = ["objdump", "--syms", "--demangle", str(library)]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    symbols = [found for line in listing.splitlines() if (found := _SYMBOL.fullmatch(line))]
    if not symbols:
        yield f"whatever {library.name} holds, which has no symbol table to read"
    unit = ""
    for symbol in symbols:
        name, section = symbol["name"].partition("@")[0], symbol["section"]
        if "f" in symbol["flags"]:
            unit = name
        elif section == "*UND*" and _HIDDEN_STATE.fullmatch(name):
            yield f"the C library's state behind `{name}`"
        elif "O" in symbol["flags"] and int(symbol["size"], 16):
            # GCC numbers a function's static variables, and C++ puts the function's name first.
            own = re.sub(r"(\.\d+|\[abi:\w+\])+$", "", name).rpartition("::")[2]
            is_dispatch = unit.endswith(".op.c") and own == "kernels"
            is_known = own in _KNOWN.get(unit, ()) or own in _OF_NVTX or is_dispatch
            is_writable = not section.startswith(_READ_ONLY_SECTIONS + _THREAD_SECTIONS)
            if is_writable and not is_known and not _NOT_STATE.search(name):
                place = _declaration(own, sources) or f"{library.name}, near {unit}"
                yield f"the writable variable `{own}` ({place})"
