"""The cache of compiled graphs, and the compiler behind it."""

import ctypes
import errno
import os
import shutil
import stat
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from opwright import runtime
from opwright.compiler import cache, cache_folder, toolchain
from opwright.compiler.toolchain import CompilerError, Unit

EXPORT = '__attribute__((visibility("default"))) '
COMPILER = shutil.which("cc") or shutil.which("gcc")


def source(value):
    return f"{EXPORT}int answer(void) {{ return {value}; }}\n"


def answer(value):
    return cache.load([Unit(source(value))]).answer()


class Home:
    """An empty cache, and a compiler that counts its runs."""

    def __init__(self, folder):
        self.root = folder / "a cache/opwright/compiled-v1"
        self.compiler = folder / "counting"
        self.compiler.write_text(f'#!/bin/sh\necho >>"$0.log"\nexec {COMPILER} "$@"\n')
        self.compiler.chmod(0o755)

    def runs(self):
        log = self.compiler.with_suffix(".log")
        return len(log.read_text()) if log.exists() else 0

    def entry(self, value):
        found = self.root.glob("*/unit0.c")
        return next((file.parent for file in found if file.read_text() == source(value)), None)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home = Home(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(home.root.parents[1]))
    monkeypatch.setenv("CC", str(home.compiler))
    monkeypatch.delenv("OPWRIGHT_CFLAGS", raising=False)
    monkeypatch.delenv("OPWRIGHT_CACHE_MB", raising=False)
    with warnings.catch_warnings():
        warnings.simplefilter("error", cache.CacheWarning)
        yield home


def elsewhere(*values):
    """The answers of a new process."""
    code = (
        "import sys; from opwright.compiler import cache; "
        "print(*(cache.load([cache.Unit(text)]).answer() for text in sys.argv[1:])); "
        "assert 'torch' not in sys.modules"
    )
    output = subprocess.check_output([sys.executable, "-c", code, *map(source, values)])
    return list(map(int, output.split()))


def test_units_are_linked_with_each_other_the_runtime_and_libm():
    kernel = "#include <math.h>\n#include <opwright/api.h>\n" + (
        "int optimised(void) { return __OPTIMIZE__; }\n"
        f"{EXPORT}double root(double x) {{ return cbrt(x); }}\n"
        f"{EXPORT}int threads(void) {{ return ow_num_threads(); }}\n"
    )
    glue = "#ifndef __OPTIMIZE__\nint optimised(void);\n" + source("optimised()") + "#endif\n"
    library = cache.load([Unit(glue, optimised=False), Unit(kernel)])
    library.root.restype = ctypes.c_double
    assert library.answer() == 1
    assert library.root(ctypes.c_double(8)) == 2
    assert library.threads() == runtime.num_threads()


def test_a_warm_cache_starts_no_compiler(home):
    assert answer(1) == answer(1) == 1
    assert elsewhere(1) == [1]
    assert home.runs() == 1
    assert sorted(file.name for file in home.entry(1).iterdir()) == ["library.so", "unit0.c"]


def test_the_key_covers_source_flags_and_compiler(home, monkeypatch):
    monkeypatch.setenv("OPWRIGHT_CFLAGS", "-DA=1 -DB=1")
    assert (answer("A"), answer("-A")) == (1, -1)
    monkeypatch.setenv("OPWRIGHT_CFLAGS", "'-DA=1 + 1'")
    assert answer("A") == 2
    monkeypatch.delenv("OPWRIGHT_CFLAGS")
    for value in (3, 4):
        monkeypatch.setenv("CC", f"{home.compiler} -DA={value}")
        assert answer("A") == value
    monkeypatch.setenv("CC", f"env {home.compiler}")
    for value in (5, 66):
        home.compiler.write_text(f'#!/bin/sh\nexec {COMPILER} -DA={value} "$@"\n')
        assert answer("A") == value
    text = f"#ifdef __OPTIMIZE__\n{source(1)}#else\n{source(0)}#endif\n"
    assert [cache.load([Unit(text, optimised)]).answer() for optimised in (True, False)] == [1, 0]


def test_the_key_covers_the_isa(home):
    before = runtime.isa()
    try:
        for isa in runtime.available_isas():
            runtime.set_isa(isa)
            answer(1)
    finally:
        runtime.set_isa(before)
    assert home.runs() == len(runtime.available_isas())


def test_the_key_covers_headers_and_runtime(home, tmp_path, monkeypatch):
    monkeypatch.setattr(toolchain, "_installation", toolchain._installation.__wrapped__)
    monkeypatch.setattr(toolchain, "_RUNTIME", Path(shutil.copy(toolchain._RUNTIME, tmp_path)))
    monkeypatch.setattr(toolchain, "HEADERS", tmp_path / "include")
    (toolchain.HEADERS / "deep").mkdir(parents=True)
    units = [Unit("#include <deep/a.h>\n" + source("A"))]
    for value in (1, 2):
        (toolchain.HEADERS / "deep/a.h").write_text(f"#define A {value}\n")
        assert cache.load(units).answer() == value
    toolchain._RUNTIME.chmod(0o600)
    toolchain._RUNTIME.write_bytes(toolchain._RUNTIME.read_bytes() + b"newer")
    cache.load(units)
    assert home.runs() == 3


def test_damaged_entries_are_rebuilt(home):
    values = list(range(7))
    elsewhere(*values)
    empty, truncated, changed, swapped, missing, no_folder, whole = (
        home.entry(value) / "library.so" for value in values
    )
    empty.write_bytes(b"")
    os.truncate(truncated, 5000)
    changed.write_bytes(changed.read_bytes().replace(b"answer", b"answex"))
    shutil.copy(whole, swapped)
    missing.unlink()
    shutil.rmtree(no_folder.parent)
    no_folder.parent.touch()
    (home.root / "usage").write_bytes(b"\xff")
    assert elsewhere(*values, *values) == values * 2
    assert home.runs() == 7 + 6


@pytest.mark.parametrize("megabytes", ["512", "0.02"])
def test_processes_and_threads_share_it(home, monkeypatch, megabytes):
    monkeypatch.setenv("OPWRIGHT_CACHE_MB", megabytes)
    with ThreadPoolExecutor(6) as pool:
        processes = [pool.submit(elsewhere, 1, 2, 1) for _ in range(3)]
        assert list(pool.map(answer, [1, 2] * 3)) == [1, 2] * 3
    assert [process.result() for process in processes] == [[1, 2, 1]] * 3
    assert not list(home.root.glob("drafts/*"))


def test_the_least_recently_used_are_evicted(home, monkeypatch):
    for value in range(4):
        answer(value)
        os.utime(home.entry(value), (value, value))
    size = sum(file.stat().st_size for file in home.entry(0).iterdir())
    monkeypatch.setenv("OPWRIGHT_CACHE_MB", str(4.5 * size / 2**20))
    answer(0)
    answer(4)
    assert [value for value in range(5) if home.entry(value)] == [0, 3, 4]
    assert cache.load([Unit(source(5) + " " * 5 * size)]).answer() == 5
    assert len(list(home.root.glob("*/library.so"))) == 3
    monkeypatch.setenv("OPWRIGHT_CACHE_MB", "0")
    assert answer(6) == 6
    assert not list(home.root.glob("*/*"))


def test_a_build_does_not_scan_a_cache_that_has_room(monkeypatch):
    answer(1)
    monkeypatch.delattr(cache_folder, "_evict")
    assert answer(2) == 2


def test_leftovers_of_a_killed_build_are_swept(home, monkeypatch):
    home.compiler.write_text('#!/bin/sh\ntouch "$TMPDIR/half.o"\nkill -KILL $PPID\n')
    for _ in range(2):
        with pytest.raises(subprocess.CalledProcessError):
            elsewhere(1)
    old, recent = (file.parent for file in home.root.glob("drafts/*/half.o"))
    os.utime(old, (0, 0))
    monkeypatch.setenv("CC", COMPILER)
    assert answer(1) == 1
    assert list(home.root.glob("drafts/*")) == [recent]


def test_it_is_private(home):
    before = os.umask(0)
    try:
        answer(1)
    finally:
        os.umask(before)
    assert not [path for path in home.root.parents[1].rglob("*") if path.stat().st_mode & 0o077]
    home.root.parent.chmod(0o777)
    home.root.chmod(0o755)
    answer(1)
    assert stat.S_IMODE(home.root.parent.stat().st_mode) == 0o755
    assert stat.S_IMODE(home.root.stat().st_mode) == 0o700


@pytest.mark.parametrize("fault", ["other users may", "another user", "File exists"])
def test_a_folder_that_cannot_be_used_is_bypassed(home, monkeypatch, fault):
    answer(1)
    if fault == "other users may":
        home.root.chmod(0o770)
    elif fault == "another user":
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    else:
        shutil.rmtree(home.root)
        home.root.touch()
    with pytest.warns(cache.CacheWarning, match=fault) as warned:
        assert (answer(1), answer(2)) == (1, 2)
    assert (len(warned), home.runs(), home.entry(2)) == (1, 3, None)


def fail_under(home, folders, how):
    """Makes the compiler run the shell command `how` whenever it builds in one of `folders`."""
    patterns = "|".join(f"'{folder}'/*" for folder in folders)
    home.compiler.write_text(
        f'#!/bin/sh\ncase "$TMPDIR" in {patterns}) {how}; exit 1;; esac\nexec {COMPILER} "$@"\n'
    )


@pytest.mark.parametrize("is_one_disk", [False, True])
@pytest.mark.parametrize(
    ("how", "reason"),
    [
        (f"{COMPILER} -S -xc /dev/null -o /dev/full", "No space left"),
        ("echo 'ld: final link failed: Disk quota exceeded'", "quota exceeded"),
        (f'ulimit -f 1; {COMPILER} "$@"', "File size limit|too large"),
        ("kill -BUS $$", "status -7"),
    ],
)
def test_a_compiler_without_room_builds_elsewhere(
    home, tmp_path, monkeypatch, how, reason, is_one_disk
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    fail_under(home, [tmp_path if is_one_disk else home.root], how)
    with pytest.warns(cache.CacheWarning, match=reason) as warned:
        assert answer(1) == 1
        assert cache.load([Unit(source(2)), Unit("int other;")]).answer() == 2
    assert len(warned) == 1
    assert not [*home.root.glob("drafts/*"), *tmp_path.glob("opwright-*")]


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EDQUOT])
@pytest.mark.parametrize(
    ("owner", "name"),
    [(os, "mkdir"), (Path, "write_text"), (Path, "rename"), (cache_folder, "_append")],
)
def test_any_write_to_the_cache_may_fail(home, monkeypatch, code, owner, name):
    original = getattr(owner, name)

    def write(path, *arguments, **options):
        if str(path).startswith(str(home.root)):
            raise OSError(code, os.strerror(code))
        return original(path, *arguments, **options)

    with monkeypatch.context() as patch, pytest.warns(cache.CacheWarning, match=os.strerror(code)):
        patch.setattr(owner, name, write)
        assert answer(1) == 1
    assert not home.entry(1)
    assert answer(1) == 1
    assert home.entry(1)


def test_no_room_anywhere_is_not_blamed_on_the_compiler(home):
    fail_under(home, [""], "echo 'ld: final link failed: No space left on device'")
    with pytest.raises(CompilerError, match=r"No space left on device.*Free some space"):
        answer(1)


@pytest.mark.parametrize("value", ["", "relative"])
def test_only_an_absolute_cache_home_counts(tmp_path, monkeypatch, value):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", value)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert cache_folder.prepare() == tmp_path / "home/.cache/opwright/compiled-v1"


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"CC": "", "PATH": "/nowhere"}, "no C compiler: none of cc, gcc, clang is on PATH"),
        ({"CC": "/nowhere/cc -g"}, "no C compiler: CC names '/nowhere/cc'"),
        ({"CC": "false"}, "the C compiler failed with status 1"),
        ({"CC": "true"}, "output cannot be loaded"),
        ({"CC": "'cc"}, "CC is .* could not split"),
        ({"OPWRIGHT_CFLAGS": "-g -Ofast"}, "OPWRIGHT_CFLAGS has -Ofast"),
        ({"OPWRIGHT_CACHE_MB": "1G"}, "OPWRIGHT_CACHE_MB is '1G'"),
        ({"OPWRIGHT_CACHE_MB": "-1"}, "OPWRIGHT_CACHE_MB is '-1'"),
    ],
)
def test_a_bad_environment_is_named(monkeypatch, environment, message):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises((CompilerError, ValueError), match=message):
        answer(1)


def test_a_failure_quotes_the_compiler_and_keeps_the_source(home):
    with pytest.raises(CompilerError, match="undeclared") as failure:
        cache.load([Unit(source("unknown")), Unit("int other;")])
    assert f"{home.entry('unknown')}/unit0.c:1:" in str(failure.value)
