"""Fast tensor and image operators, held to independent references.

`opwright.ops` has the operators. Importing this package does not import torch; whenever torch is
imported, before or after, they appear as `torch.ops.opwright` too.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

from opwright import _import_hook

if TYPE_CHECKING:
    from opwright import ops, runtime
    from opwright import transforms as transforms
    from opwright.backends.generated.explanation import explain as explain
    from opwright.export.decoder import export_decoder as export_decoder
    from opwright.export.exporter import export_c as export_c
    from opwright.loading.api import load as load
    from opwright.patching.api import patch as patch
    from opwright.quantization.convert import quantize as quantize
    from opwright.verification.api import assert_verified as assert_verified
    from opwright.verification.api import verify as verify

__all__ = ["ops", "runtime"]
# These import much, such as torch, so `import *` leaves them out.
_ON_DEMAND = {
    "explain": "opwright.backends.generated.explanation",
    "export_c": "opwright.export.exporter",
    "quantize": "opwright.quantization.convert",
    "export_decoder": "opwright.export.decoder",
    "load": "opwright.loading.api",
    "patch": "opwright.patching.api",
    "verify": "opwright.verification.api",
    "assert_verified": "opwright.verification.api",
}
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name in (*__all__, "transforms"):
        return importlib.import_module(f"{__name__}.{name}")
    if name in _ON_DEMAND:
        return getattr(importlib.import_module(_ON_DEMAND[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, "transforms", *_ON_DEMAND})


def _join_torch() -> None:
    # The contract and the test harness are also used alone, by the build.
    if importlib.util.find_spec("opwright._torch"):
        importlib.import_module("opwright._torch").register()


_import_hook.when_imported("torch", _join_torch)
