"""Compiles a private copy of an operator's kernels: with gcov's counters, or with a fault."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from opwright.contract.dtypes import DTYPES
from opwright.contract.isas import ARITHMETIC_COPTS, ISAS
from tools.gate.subject import Subject


class CompileError(Exception):
    pass


class Workshop:
    def __init__(self, subject: Subject, folder: Path, flags: Sequence[str]) -> None:
        self.subject, self.folder, self.flags = subject, folder, flags
        self.contract = subject.contract
        for source in {*subject.cpu_sources, *subject.cuda_sources}:
            (folder / source).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / source)

    def _compile(self, output: str, *arguments: str | Path) -> None:
        folders = (str(self.folder), self.subject.generated, *self.subject.includes)
        command = [self.subject.compiler, "-shared", "-fPIC", "-w", *ARITHMETIC_COPTS, *self.flags]
        command += [f"-I{Path(folder).absolute()}" for folder in folders]
        command += [*map(str, arguments), "-lm", "-o", output]
        done = subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            raise CompileError(done.stderr)

    def _generated(self, ending: str) -> Path:
        return Path(self.subject.generated, f"{self.contract.name}.{ending}").absolute()

    def build_cpu(self, dtypes: Sequence[str], isa: str = "baseline") -> None:
        """Writes cpu.so. The other dtypes' and ISAs' kernels are absent, and must not be called."""
        absent = [f"{dtype}_{isa}" for dtype in self.contract.dtypes if dtype not in dtypes]
        flags = ["-std=gnu11", "-D_GNU_SOURCE", f"-DOW_ISA={isa}", f"-DOW_WITH_{isa.upper()}"]
        flags += ISAS[isa].copts
        flags += [f"-Wl,--defsym=ow_kernel_{self.contract.name}_{name}=0" for name in absent]
        self._compile("cpu.so", *flags, *(self._generated(f"{name}.c") for name in ("op", *dtypes)))

    def build_cuda(self, dtype: str) -> None:
        """Writes an emulated cuda.so for one dtype, beside the real cpu.so that describes the
        operator.
        """
        others = "|".join(
            DTYPES[name].enumerator for name in self.contract.cuda_dtypes if name != dtype
        )
        source = self.folder / "launch.cc"
        launch = self._generated("launch.cu").read_text()
        source.write_text(re.sub(rf"if \(call->dtype == ({others})\)[^;]*;", "", launch))
        self._compile("cuda.so", "-std=c++20", "-include", "cuda_runtime.h", source, "-lstdc++")
        shutil.copyfile(self.subject.build("emulated") / "cpu.so", self.folder / "cpu.so")
