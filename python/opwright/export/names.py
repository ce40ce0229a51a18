"""Users' names as C identifiers."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from opwright.contract.names import C_KEYWORDS, MAX_LENGTH

# Beside the keywords that operators' names avoid: Python's, C++'s, and the C library's macros.
_MORE_WORDS = """
    and and_eq break char16_t char32_t char8_t co_await co_return co_yield complex const_cast
    consteval constinit continue dynamic_cast else for i386 if imaginary math_errhandling noreturn
    not not_eq or or_eq reinterpret_cast return static_assert static_cast stderr stdin stdout
    thread_local try typeof_unqual while xor_eq
"""
_RESERVED = C_KEYWORDS | frozenset(_MORE_WORDS.split())
# With the folder on the include path, NAME.h would hide these: the headers of ISO C, POSIX, glibc,
# musl and the compilers. They include each other, so a program need not name the one that it loses.
_HEADERS = """
    aio aliases alloca ar argp argz assert byteswap complex cpio cpuid crypt ctype dirent dlfcn elf
    endian envz err errno error execinfo fcntl features fenv float fmtmsg fnmatch fpu_control fstab
    fts ftw gconv getopt glob grp gshadow iconv ieee754 ifaddrs inttypes iso646 langinfo lastlog
    libgen libintl limits link locale malloc math mcheck memory mm3dnow mm_malloc mntent monetary
    mqueue ndbm netdb nl_types nss obstack omp paths poll printf proc_service pthread pty pwd
    re_comp regex regexp resolv sched search semaphore setjmp sgtty shadow signal spawn stab
    stdalign stdarg stdatomic stdbit stdbool stdckdint stdcountof stddef stdint stdio stdio_ext
    stdlib stdnoreturn string strings stropts syscall sysexits syslimits syslog tar termio termios
    tgmath thread_db threads time ttyent uchar ucontext ulimit unistd unwind utime utmp utmpx values
    wait wchar wctype wordexp
"""
_SYSTEM_HEADER = re.compile(
    "|".join([*_HEADERS.split(), r"\w*intrin", r"arm_(acle|bf16|fp16|neon|sve|vector_types)"])
)
# ISO C has these, and a model's header would declare them too.
_SYSTEM_FUNCTIONS = {"atomic": "atomic_load", "thrd": "thrd_error"}


def check_model_name(name: object) -> None:
    if not isinstance(name, str):
        raise TypeError(f"the model's name is {name!r}; supported: a string")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or len(name) > MAX_LENGTH:
        raise ValueError(
            f"the model's name is {name[:80]!r}; supported: a letter, then letters, digits and "
            f"underscores, {MAX_LENGTH} characters at most"
        )
    if name.lower().partition("_")[0] in ("ow", "opwright"):
        raise ValueError(
            f"the model's name is {name!r}, and the runtime's names start so. Choose another."
        )
    advice = f"Choose another, such as {name + '_model'!r}."
    if _SYSTEM_HEADER.fullmatch(name):
        raise ValueError(
            f"the model's name is {name!r}, and its header would hide <{name}.h>. {advice}"
        )
    if taken := _SYSTEM_FUNCTIONS.get(name):
        raise ValueError(
            f"the model's name is {name!r}, and the C library has its own {taken}. {advice}"
        )


def fields(labels: Iterable[str], stem: str) -> list[str]:
    """Distinct names for a struct's fields. They are in lower case, since macros are not."""
    names: list[str] = []
    for label in labels:
        name = "_".join(re.findall(r"[a-z0-9]+", label.lower()))[:MAX_LENGTH]
        if not name[:1].isalpha() or name.startswith("ow_"):
            name = f"{stem}_{name}" if name else stem
        unique = name = name + "_" * (name in _RESERVED or name.endswith("_t"))
        count = 1
        while unique in names:
            count += 1
            unique = f"{name.rstrip('_')}_{count}"
        names.append(unique)
    return names


def paths(spec: Any) -> Iterator[tuple[Any, ...]]:
    """For each leaf of a pytree, the keys, field names or positions that lead to it."""
    if spec.is_leaf():
        yield ()
        return
    children, context = spec.children(), spec.context
    # A dict's context is its keys, a named tuple's is its class; a dataclass's starts with them.
    candidates = [getattr(context, "_fields", None)]
    candidates += [context, *context[:1]] if isinstance(context, list) else []
    named = (
        keys
        for keys in candidates
        if isinstance(keys, list | tuple)
        and len(keys) == len(children)
        and all(isinstance(key, str | int) for key in keys)
    )
    for key, child in zip(next(named, range(len(children))), children, strict=True):
        yield from ((key, *path) for path in paths(child))
