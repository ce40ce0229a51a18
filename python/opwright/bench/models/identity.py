"""Which code a figure belongs to, so that --resume keeps none that is out of date."""

from importlib import metadata
from pathlib import Path

from opwright import registry
from opwright.bench.artifact import Sku
from opwright.bench.models.record import OUR_MODES
from opwright.compiler import hashing, toolchain

# The packages of the peers that need some.
NEEDS = {"onnxruntime": ("onnxruntime", "onnxscript"), "openvino": ("openvino", "onnxscript")}


def versions() -> dict[str, str]:
    """Those of the installed packages that the suite uses."""
    return {
        name: found.version
        for name in ("torch", "transformers", "onnxruntime", "onnxscript", "openvino")
        if (found := next(iter(metadata.distributions(name=name)), None))
    }


def of(contender: str, sku: Sku) -> str:
    names = ("zoo.py", "subject.py", "contenders.py")
    files = [(name, Path(__file__).with_name(name).read_bytes()) for name in names]
    facts = [contender, sku.id, str(versions())]
    if contender in OUR_MODES:
        for folder in ("compiler", "frontend", "backends", "export", "loading"):
            files += hashing.files_in(registry.PACKAGE / folder)
        facts += [entry.build_facts["cpu"] for entry in registry.entries().values()]
        try:
            facts.append(toolchain.find().identity())
        except toolchain.CompilerError as error:
            raise ValueError(str(error).removeprefix("opwright: ")) from None
    return hashing.digest(facts, files)[:16]
