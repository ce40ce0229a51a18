"""Chooses the runtime's and the operators' files that a program needs, as a linker would."""

import posixpath
from collections.abc import Container, Iterable, Mapping

from opwright.compiler.ir import Call, Step
from opwright.compiler.toolchain import HEADERS
from opwright.contract.isas import ISAS
from opwright.export.units import OperatorFiles, Unit, files_in, units_in
from opwright.registry import PACKAGE, find

_PUBLIC = "runtime/include/"
# The others include these layers' headers, whether or not they call any of their functions.
_LOWEST_LAYERS = ("base", "simd", "gemm")
_FUNCTIONS = {
    "calls/copy": "ow_copy",
    "calls/gemm": "ow_gemm_batch",
    "calls/grouped_gemm": "ow_gemm",
    "calls/linear": "ow_linear",
    "calls/pack_linear": "ow_linear_pack",
    "calls/quantized": "ow_quantized_gemm",
    "calls/conv": "ow_conv",
    "calls/pack_conv": "ow_conv_pack",
}


def _for_each_isa(symbol: str) -> list[str]:
    return [symbol[:-1] + isa for isa in ISAS] if symbol.endswith("*") else [symbol]


def _in_runtime(path: str) -> str:
    _, is_public, name = path.partition("/include/")
    return _PUBLIC + name if is_public else f"runtime/{path}"


class Sources:
    def __init__(self, steps: Iterable[Step]) -> None:
        self.calls = [step for step in steps if isinstance(step, Call)]
        runtime = units_in(PACKAGE / "_runtime", _in_runtime)
        standalone = [unit for unit in runtime if unit.path.startswith("runtime/standalone/")]
        # What the standalone runtime defines replaces the ordinary one's.
        self._homes = {symbol: unit for unit in runtime + standalone for symbol in unit.defines}
        self.operators: dict[str, OperatorFiles] = {}  # by key
        self._stand_ins: dict[str, str] = {}
        self.units = self._linked(symbol for unit in standalone for symbol in unit.defines)
        for call in self.calls:
            self._add(call)

    def _linked(self, symbols: Iterable[str], left_out: Container[str] = ()) -> set[Unit]:
        units = [self._homes[symbol] for symbol in symbols]
        for unit in units:
            needs = (symbol for symbol in unit.needs if unit.is_kernel or symbol not in left_out)
            units += {self._homes[symbol] for symbol in needs if symbol in self._homes} - {*units}
        return set(units)

    def _add(self, call: Call) -> None:
        """A table of kernels names those of all dtypes. The call's own stands in for the others."""
        if contract := call.attributes.get("contract"):
            name, dtype = contract.c_name, call.inputs[contract.leading.name].dtype
            self._units_of(contract.key)
            roots, kernel = [f"ow_op_{name}", "ow_invoke"], f"ow_kernel_{name}_{{}}_*".format
            unused = {kernel(other): kernel(dtype) for other in contract.dtypes if other != dtype}
        else:
            roots = [_FUNCTIONS[call.template]] if call.template.startswith("calls/") else []
            wide = [s for s in self._homes if s.endswith("_float64_*") and "ow_kernel_" not in s]
            is_wide = any(x.dtype == "float64" for x in call.writes)
            unused = {} if is_wide else {s: s.replace("_float64_", "_float32_") for s in wide}
        self._stand_ins |= unused
        # OW_STANDALONE leaves out the operators' entry points, which alone take lists.
        self.units |= self._linked(roots, {*unused, "ow_invoke_list"})

    def _units_of(self, key: str) -> list[Unit]:
        """Of an operator, whose symbols are known from then on."""
        if key not in self.operators:
            own = self.operators[key] = OperatorFiles(find(key))
            self._homes |= {symbol: unit for unit in own.units for symbol in unit.defines}
        return self.operators[key].units

    def takes_scratch(self, operator: str) -> bool:
        """Whether its kernels, or anything that they call, can ask for scratch memory."""
        kernels = [unit for unit in self._units_of(operator) if unit.is_kernel]
        linked = self._linked(symbol for unit in kernels for symbol in unit.defines)
        return any("ow_scratch_bytes" in unit.needs for unit in linked)

    @property
    def symbols(self) -> dict[str, str]:
        """All that the linker sees of the units, each with the symbol that it stands for."""
        found = {symbol: symbol for unit in self.units for symbol in unit.defines}
        found = {old: new for old, new in self._stand_ins.items() if new in found} | found
        pairs = (map(_for_each_isa, pair) for pair in sorted(found.items()))
        return {old: new for pair in pairs for old, new in zip(*pair, strict=True)}

    def texts(self) -> dict[str, str]:
        """The units, and the headers of their layers and operators, by their paths."""
        units = {unit.path for unit in self.units}
        layers = {*_LOWEST_LAYERS, *(path.split("/")[1] for path in units)}
        files = {_PUBLIC + path: file for path, file in files_in(HEADERS).items()}
        for path, file in files_in(PACKAGE / "_runtime").items():
            if _in_runtime(path) in units or (path.split("/")[0] in layers and file.suffix == ".h"):
                files[_in_runtime(path)] = file
        texts = {path: file.read_text(encoding="utf-8") for path, file in files.items()}
        for own in self.operators.values():
            unused = {unit.path for unit in own.units} - units
            texts |= {path: text for path, text in own.texts().items() if path not in unused}
        return texts


def with_relative_includes(
    texts: Mapping[str, str], operators: Iterable[OperatorFiles]
) -> dict[str, str]:
    """So an export needs no include path, and never meets the headers of another."""
    public = {path.removeprefix(_PUBLIC): path for path in texts}
    known: dict[str, dict[str, str]] = {}
    for operator in operators:
        own = operator.include_paths()
        known |= dict.fromkeys(own.values(), own | public)

    def moved(path: str, text: str) -> str:
        first, *includes = text.split("#include ")
        for k, rest in enumerate(includes):
            name = rest.split(maxsplit=1)[0]
            if place := known.get(path, public).get(name[1:-1]):
                relative = posixpath.relpath(f"/{place}", f"/{posixpath.dirname(path)}")
                includes[k] = rest.replace(name, f'"{relative}"', 1)
        return "#include ".join([first, *includes])

    return {path: moved(path, text) for path, text in texts.items()}
