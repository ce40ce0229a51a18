"""The toolchain of --config=hermetic: folders whose bytes are the same on every machine.

So none names its own path. None has a symbolic link either, since a worker gets a copy for each.
"""

import json
import platform
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import packages
from packages import REQUIREMENTS, Steps
from store import SetupError, digest, ensure, run

_TARGET = "x86_64-conda-linux-gnu"
_PROGRAMS = (
    *("gcc", "cc", "g++", "c++", "cpp", "gcov", "as", "ld", "ar", "ranlib", "nm", "strip"),
    *("objcopy", "objdump", "readelf", "addr2line", "c++filt"),
)
_OWN, _SYSROOT = f"lib/gcc/{_TARGET}/12.4.0", f"{_TARGET}/sysroot"
# Patterns of what is kept. `specs` is left out, which would put this machine's path in each binary.
_OF_GCC = (
    *("bin/make", "lib/libzstd.so.1", f"libexec/gcc/{_TARGET}/*/cc1"),
    *(f"libexec/gcc/{_TARGET}/*/{name}" for name in ("cc1plus", "collect2", "liblto_plugin.so")),
    *(f"{_OWN}/{name}" for name in ("include*", "*.o", "libgc*.a")),
    *(f"{_TARGET}/lib/{name}" for name in ("lib[at]san*.o", "libgcc_s.so*", "libgomp.s*")),
    *(f"{_TARGET}/lib/lib{name}.so" for name in ("asan", "tsan", "ubsan", "stdc++")),
    *(
        f"{_SYSROOT}/usr/{name}"
        for name in ("include", "lib/*.o", "lib/lib*.so", "lib64/*_nonshared.a")
    ),
    f"{_SYSROOT}/lib64/*.so.?",
)
_SANITIZERS = ("libasan.so.8", "libtsan.so.2", "libubsan.so.1")
_SUPPORT = ("libstdc++.so.6", "libgcc_s.so.1")
_OF_PYTHON = ("bin/python3.11", "include/python3.11", "lib/python3.11", "lib/lib*.so*")
_UNWANTED = ("__pycache__", "idlelib", "tkinter", "lib2to3", "config-3.11*", "site-packages")
_PACKAGES = "lib/python3.11/site-packages"
# Each is a folder beside `cpython`, where it is installed and where an action sees it.
_LAYERS = ("for_wheel", "for_tests", "for_workspace")


@contextmanager
def _unpacked(pins: Path, beside: Path) -> Iterator[Path]:
    """The packages' files as they were built. conda writes an environment's path into some."""
    if platform.machine() != "x86_64":
        raise SetupError(f"this machine is {platform.machine()}; --config=hermetic needs x86_64.")
    with tempfile.TemporaryDirectory(dir=beside.parent) as scratch:
        prefix, tree = Path(scratch, "environment"), Path(scratch, "tree")
        packages.conda_create(prefix, f"what {pins.name} lists", "--no-deps", "--file", str(pins))
        for record in sorted(prefix.glob("conda-meta/*.json")):
            package = json.loads(record.read_bytes())["extracted_package_dir"]
            shutil.copytree(package, tree, symlinks=True, dirs_exist_ok=True)
        yield tree


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns(*_UNWANTED))
    else:
        shutil.copy(source, target)


def _keep(tree: Path, folder: Path, patterns: tuple[str, ...], renamed: Mapping[str, str]) -> None:
    for path in (path for pattern in patterns for path in tree.glob(pattern)):
        _copy(path, folder / path.relative_to(tree))
    for target, source in renamed.items():
        _copy(tree / source, folder / target)


def gcc() -> Path:
    """With binutils, make and glibc 2.28. `loaded` has the libraries that its programs load."""
    pins = REQUIREMENTS / "gcc.conda.txt"
    renamed = {f"bin/{name}": f"bin/{_TARGET}-{name}" for name in _PROGRAMS}
    renamed |= {f"{_TARGET}/bin/{name}": f"bin/{_TARGET}-{name}" for name in ("as", "ld")}
    renamed |= {f"{_TARGET}/lib/libzstd.so.1": "lib/libzstd.so.1"}
    # Beside the shared one, which the linker then prefers. The sanitizers' libraries need that.
    renamed |= {f"{_TARGET}/lib/libstdc++.a": f"{_OWN}/libstdc++.a"}
    renamed |= {f"{_SYSROOT}/lib64/{name}": f"{_TARGET}/lib/{name}" for name in _SUPPORT}
    renamed |= {f"loaded/{name}": f"lib/{name}" for name in (*_SANITIZERS, *_SUPPORT)}

    def install(folder: Path) -> None:
        with _unpacked(pins, folder) as tree:
            _keep(tree, folder, _OF_GCC, renamed)

    return ensure(
        f"gcc-{digest(pins.read_text(), *_OF_GCC, *renamed)}", "GCC and glibc 2.28", install
    )


def _compile(python: Path, folder: Path) -> None:
    """Without the path and the time of each source. Files that do not compile are passed over."""
    code = (
        "import compileall, py_compile, sys; compileall.compile_dir(sys.argv[1], quiet=2, "
        "force=True, workers=0, stripdir=sys.argv[1], "
        "invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)"
    )
    run([python, "-BISc", code, folder])


def _pip(folder: Path) -> Path:
    """The wheel that comes with Python. It is imported as it is."""
    library = folder / "lib/python3.11"
    return next(library.glob("ensurepip/_bundled/pip-*.whl")).relative_to(library)


class Python:
    """An interpreter and its layers of packages. Build tools get the first layer alone."""

    def __init__(self) -> None:
        self._pins = REQUIREMENTS / "cpython.conda.txt"
        steps = [*packages.FOR_WHEEL, *packages.FOR_ALL]
        key = digest(self._pins.read_text(), packages.pins_of(steps), *_OF_PYTHON, *_UNWANTED)
        self._name = f"hermetic-{key}"
        self.folder = ensure(f"{self._name}/cpython", "Python 3.11", self._install)
        self.program = self.folder / "bin/python3.11"
        self.pip: list[str | Path] = [self.program, "-BIm", "pip"]

    def _install(self, folder: Path) -> None:
        with _unpacked(self._pins, folder) as tree:
            _keep(tree, folder, _OF_PYTHON, {})
        (folder / _PACKAGES).mkdir()
        layers = "".join(f"../../../../{layer}/{_PACKAGES}\n" for layer in _LAYERS)
        (folder / _PACKAGES / "layers.pth").write_text(f"{layers}../{_pip(folder)}\n")
        _compile(folder / "bin/python3.11", folder)

    def _layer(self, name: str, what: str, steps: Steps, cwd: Path | None = None) -> Path:
        def install(folder: Path) -> None:
            folder.mkdir()
            for options in steps:
                run([*self.pip, "install", "--no-compile", "--prefix", folder, *options], cwd)
            # Scripts name the interpreter's path, and the records have their hashes.
            shutil.rmtree(folder / "bin", ignore_errors=True)
            for record in folder.glob(f"{_PACKAGES}/*.dist-info/RECORD"):
                lines = record.read_text().splitlines(keepends=True)
                record.write_text("".join(line for line in lines if not line.startswith("../")))
            _compile(self.program, folder)

        return ensure(f"{self._name}/{name}", what, install)

    def layers(self, requirements: Path | None = None) -> dict[str, Path]:
        """`requirements` are a workspace's own, which cannot replace a pinned package."""
        wheel, tests, own = _LAYERS
        found = {wheel: self._layer(wheel, "the packages that build a wheel", packages.FOR_WHEEL)}
        if packages.wants_all():
            found[tests] = self._layer(tests, "the tests' packages (minutes)", packages.FOR_ALL)
        if requirements:
            steps: Steps = [["--requirement", requirements, "--constraint", packages.PINS]]
            name = f"{own}-{digest(packages.pins_of(steps), *found)}"
            what = f"the packages of {requirements}"
            found[own] = self._layer(name, what, steps, requirements.parent)
        return found


def cuda() -> Path:
    return packages.apart(Python().pip, "nvcc", "the CUDA toolkit") / "nvidia/cu13"


def install_all(with_cuda: bool) -> None:
    """Repository rules would too, but Bazel shows nothing of their work."""
    gcc()
    Python().layers()
    if with_cuda:
        cuda()
