"""Compiles a private copy of an operator's kernels: with gcov's counters, or with faults."""

import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opwright.contract.dtypes import DTYPES
from opwright.contract.isas import ARITHMETIC_COPTS, ISAS
from opwright.testing.runner import Build
from tools.gate.subject import Subject

# The part of UBSan that catches a changed index, where ASan sees only a whole struct.
BOUNDS_CHECKS = ("-fsanitize=bounds-strict", "-fsanitize-undefined-trap-on-error")
# A loop whose count is no longer a constant would be unrolled as far as its pragma allows.
NOT_INLINED = ("-Dalways_inline=__unused__", "-Dflatten=__unused__", "-fdisable-rtl-loop2_unroll")


class CompileError(Exception):
    pass


@dataclass(frozen=True)
class Runtime:
    """To make a private copy of a part of the runtime too."""

    sources: Sequence[str]  # all that it has
    units: Sequence[str]  # the C files to compile again
    objects: Sequence[str]  # of its sanitized build, which supply the rest


def _c_flags(isa: str) -> list[str]:
    defines = ["-D_GNU_SOURCE", f"-DOW_ISA={isa}", f"-DOW_WITH_{isa.upper()}"]
    return ["-std=gnu11", *defines, *ISAS[isa].copts]


class Workshop:
    def __init__(
        self, subject: Subject, folder: Path, flags: Sequence[str], runtime: Runtime | None = None
    ) -> None:
        self.subject, self.folder, self.flags, self.runtime = subject, folder, flags, runtime
        self.contract = subject.contract
        self._objects: list[str] = []
        for source in {
            *subject.cpu_sources,
            *subject.cuda_sources,
            *(runtime.sources if runtime else ()),
        }:
            (folder / source).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / source)

    def write(self, source: str, text: str) -> None:
        (self.folder / source).write_text(text)

    def _run(self, *arguments: str | Path) -> None:
        command = [self.subject.compiler, "-fPIC", "-w", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            raise CompileError(done.stderr)

    def add_plain(self, source: Path) -> None:
        """Adds a C file to each library, without the flags."""
        self._objects.append(f"{source.stem}.o")
        self._run("-O2", "-c", source, "-o", self._objects[-1])

    def _compile(self, output: str, *arguments: str | Path) -> None:
        includes = self.subject.includes
        # Relative paths keep the folder's name out of the code.
        folders = [".", *(includes if self.runtime else ())]
        folders += [str(Path(folder).absolute()) for folder in (self.subject.generated, *includes)]
        searched = [f"-I{folder}" for folder in folders]
        searched += [f"-D{macro}" for macro in self.subject.defines]
        linked = self.subject.libraries["emulated" if output == "cuda.so" else "cpu"]
        linked = [word if word.startswith("-") else str(Path(word).absolute()) for word in linked]
        rest = [*arguments, *self._objects, *linked, "-lm", "-o", output]
        self._run("-shared", *ARITHMETIC_COPTS, *self.flags, *searched, *rest)

    def _generated(self, ending: str) -> Path:
        return Path(self.subject.generated, f"{self.contract.name}.{ending}").absolute()

    def build_cpu(self, dtypes: Sequence[str], isa: str = "baseline") -> None:
        """Writes cpu.so. The other dtypes' and ISAs' kernels are absent, and must not be called."""
        absent = [f"{dtype}_{isa}" for dtype in self.contract.dtypes if dtype not in dtypes]
        aliases = [f"-Wl,--defsym=ow_kernel_{self.contract.name}_{name}=0" for name in absent]
        units = [self._generated(f"{name}.c") for name in ("op", *dtypes)]
        self._compile("cpu.so", *_c_flags(isa), *aliases, *units)

    def build_runtime(self, isa: str) -> None:
        """Writes libopwright.so, if any of it is to be compiled again."""
        if self.runtime and self.runtime.units:
            objects = [Path(path).absolute() for path in self.runtime.objects]
            # Of two definitions, the linker takes the first.
            linking = [
                "-Wl,--allow-multiple-definition,-soname,libopwright.so",
                "-lubsan",
                "-lasan",
            ]
            flags = [*_c_flags(isa), "-fvisibility=hidden"]
            self._compile("libopwright.so", *flags, *self.runtime.units, *objects, *linking)

    def build_cuda(self, dtype: str) -> None:
        """Writes an emulated cuda.so for one dtype, beside the real cpu.so that describes the
        operator.
        """
        others = "|".join(
            DTYPES[name].enumerator for name in self.contract.cuda_dtypes if name != dtype
        )
        launch = self._generated("launch.cu").read_text()
        self.write("launch.cc", re.sub(rf"if \(call->dtype == ({others})\)[^;]*;", "", launch))
        flags = [*self.subject.emulated_copts, "-g0", "-fno-sanitize=undefined", *BOUNDS_CHECKS]
        flags += [
            "-wrapper",
            f"{sys.executable},-BES,{Path(self.subject.emulated_wrapper).absolute()}",
        ]
        self._compile("cuda.so", *flags, "-fvisibility=hidden", "launch.cc", "-lstdc++")
        shutil.copyfile(self.subject.build("emulated") / "cpu.so", self.folder / "cpu.so")

    def like(self, build: Build) -> Build:
        """That build, with what was compiled here in place of its own."""
        for name in ("runner", "libopwright.so", *["device.so"] * build.on_cuda):
            if not (self.folder / name).exists():
                (self.folder / name).symlink_to((build.libraries / name).absolute())
        return replace(build, folder=self.folder, libraries=self.folder)
