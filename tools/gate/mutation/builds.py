"""Compiles the sources of one stage with their mutants behind the switch."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from opwright.testing.runner import Build
from tools.gate.mutation.faults import Mutant
from tools.gate.mutation.schemata import FIRST_LINE, Source
from tools.gate.mutation.stages import Stage
from tools.gate.scope import Scope
from tools.gate.workshop import NOT_INLINED, CompileError, Workshop

_SWITCH = Path(__file__).with_name("switch.c").absolute()
_FLAGS = [
    *("-O1", "-fsanitize=address", "--param=asan-instrumentation-with-call-threshold=100"),
    *("-include", str(_SWITCH.with_suffix(".h")), "-Dow_scratch_bytes=ow_counted_scratch"),
    "-Dow_parallel_for=ow_counted_parallel_for",
]
_PLACE = re.compile(r"^(.+?):(\d+):\d+: +(?:fatal error|error|note):", re.M)


@dataclass(frozen=True)
class Built:
    build: Build
    digest: bytes  # of the machine code
    compiled: set[int]  # the mutants whose code is in it


class Schemata:
    def __init__(
        self, scope: Scope, sources: Sequence[Source], numbers: Mapping[Mutant, int]
    ) -> None:
        self._scope, self._sources = scope, sources
        # It loses those that turn out not to compile behind a switch.
        self.switched = dict(numbers)

    @contextmanager
    def build(self, stage: Stage, fixed: Mutant | None = None) -> Iterator[Built]:
        """Raises CompileError if `fixed` does not compile."""
        with TemporaryDirectory() as folder:
            # With its constants behind switches, an inlined function would keep all its branches.
            flags = [*_FLAGS, *NOT_INLINED * bool(self.switched)]
            workshop = Workshop(stage.subject, Path(folder), flags, self._scope.runtime)
            workshop.add_plain(_SWITCH)
            while True:
                for source in self._sources:
                    workshop.write(source.path, source.switched(self.switched, fixed))
                try:
                    if stage.isa:
                        workshop.build_cpu([stage.dtype], stage.isa)
                    else:
                        workshop.build_cuda(stage.dtype)
                    break
                except CompileError as error:
                    if fixed or not self.switched:
                        raise
                    for mutant in self._blamed(str(error)):
                        del self.switched[mutant]
                    workshop.flags = flags if self.switched else _FLAGS
            code = b"".join(library.read_bytes() for library in workshop.libraries)
            build = stage.evidence.build("sanitized" if stage.isa else "emulated")
            yield Built(
                workshop.like(build),
                hashlib.sha256(code).digest(),
                {int(number) for number in re.findall(rb"ow_mutant (\d+);", code)},
            )

    def _blamed(self, errors: str) -> list[Mutant]:
        """Those that the compiler names; or else those on its lines, in its functions, or all."""
        places = {(PurePath(path).name, int(line)) for path, line in _PLACE.findall(errors)}
        named = {line - FIRST_LINE for _, line in places}
        functions = {
            (name, near)
            for source in self._sources
            for name, line in places
            if name == PurePath(source.path).name
            for near in source.lines_of_function(line)
        }
        return (
            [mutant for mutant, number in self.switched.items() if number in named]
            or [m for m in self.switched if (PurePath(m.path).name, m.line) in places]
            or [m for m in self.switched if (PurePath(m.path).name, m.line) in functions]
            or list(self.switched)
        )
