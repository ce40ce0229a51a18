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
from tools.gate.workshop import BOUNDS_CHECKS, NOT_INLINED, CompileError, Workshop

_SWITCH = Path(__file__).with_name("switch.c").absolute()
_FLAGS = [
    *("-O1", "-fsanitize=address", "--param=asan-instrumentation-with-call-threshold=100"),
    "-fno-sanitize-address-use-after-scope",
    *BOUNDS_CHECKS,
    *("-include", str(_SWITCH.with_suffix(".h")), "-Dow_scratch_bytes=ow_counted_scratch"),
    "-Dow_parallel_for=ow_counted_parallel_for",
]
_PLACE = re.compile(r"^(.+?):(\d+):\d+: +(?:fatal error|error|note):", re.M)
# An intrinsic that needs a constant says so in its own header.
_CALLER = re.compile(r"inlined from .* at (.+?):(\d+):")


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
        self._runtimes: dict[tuple[str, int], bytes] = {}

    @contextmanager
    def build(self, stage: Stage, fixed: Mutant | None = None) -> Iterator[Built]:
        """Raises CompileError if `fixed` does not compile."""
        with TemporaryDirectory() as folder:
            # With its constants behind switches, an inlined function would keep all its branches.
            # But only by inlining does a function pass on its exemption from a sanitizer.
            is_exempt = any("no_sanitize" in source.text for source in self._sources)
            flags = [*_FLAGS, *NOT_INLINED * bool(self.switched and not is_exempt)]
            workshop = Workshop(stage.subject, Path(folder), flags, self._scope.runtime)
            workshop.add_plain(_SWITCH)
            while True:
                for source in self._sources:
                    workshop.write(source.path, source.switched(self.switched, fixed))
                try:
                    if stage.isa:
                        workshop.build_cpu([stage.dtype], stage.isa)
                        self._add_runtime(workshop, stage.isa, fixed)
                    else:
                        workshop.build_cuda(stage.dtype)
                    break
                except CompileError as error:
                    if fixed or not self.switched:
                        raise
                    for mutant in self._blamed(str(error)):
                        del self.switched[mutant]
                    workshop.flags = flags if self.switched else _FLAGS
            code = b"".join(library.read_bytes() for library in sorted(Path(folder).glob("*.so")))
            build = stage.evidence.build("sanitized" if stage.isa else "emulated")
            yield Built(
                workshop.like(build),
                hashlib.sha256(code).digest(),
                {int(number) for number in re.findall(rb"ow_mutant (\d+);", code)},
            )

    def _add_runtime(self, workshop: Workshop, isa: str, fixed: Mutant | None) -> None:
        """One serves every operator and dtype."""
        library, key = workshop.folder / "libopwright.so", (isa, len(self.switched))
        if not fixed and key in self._runtimes:
            library.write_bytes(self._runtimes[key])
            return
        workshop.build_runtime(isa)
        if not fixed and library.exists():
            self._runtimes[key] = library.read_bytes()

    def _blamed(self, errors: str) -> list[Mutant]:
        """Those that the compiler names; or else those on its lines, in its functions, or all."""
        found = [*_PLACE.findall(errors), *_CALLER.findall(errors)]
        places = {(PurePath(path).name, int(line)) for path, line in found}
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
