"""Every private name of torch that Opwright uses. No other source file may name one.

tests/api/compat_test.py lists those that the installed torch lacks.
"""

# mypy: implicit-reexport
# ruff: noqa: F401

import ast
import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

# What the operators need is read on import, so a missing name is found before any is defined.
from torch._C import DispatchKey, DispatchKeySet
from torch._C import _after_autograd_keyset as AFTER_AUTOGRAD
from torch._C import _are_functorch_transforms_active as is_transforming
from torch._C import _AutoDispatchBelowAutograd as below_autograd
from torch._C import _ExcludeDispatchKeyGuard as excluding
from torch._C import _increment_version as increment_version
from torch._C import _is_alias_of as is_alias_of  # type: ignore[attr-defined]
from torch._C import _is_any_autocast_enabled as is_autocasting
from torch._C import _is_torch_function_mode_enabled as has_function_mode
from torch._C import _is_tracing as is_tracing
from torch._C import _len_torch_dispatch_stack as count_dispatch_modes
from torch.autograd import forward_ad

# The rest are imported on first use. Dynamo takes a second to import, and eager calls must go on
# working in a torch that has moved one of these.
if TYPE_CHECKING:
    from torch import _check as check
    from torch import _log_softmax_backward_data as log_softmax_backward
    from torch import _softmax_backward_data as softmax_backward
    from torch import _transformer_encoder_layer_fwd as fused_encoder_layer
    from torch._C import _DisableAutocast as disable_autocast
    from torch._C import _dispatch_has_kernel as has_kernel
    from torch._C import _dispatch_has_kernel_for_dispatch_key as has_kernel_for
    from torch._C._dynamo.guards import GlobalStateGuard
    from torch._decomp import decomposition_table
    from torch._decomp.decompositions import upsample_compute_output_size
    from torch._dispatch.python import enable_python_dispatcher
    from torch._dynamo.backends.common import aot_autograd
    from torch._dynamo.convert_frame import compile_lock
    from torch._dynamo.source import ConstantSource
    from torch._dynamo.symbolic_convert import TensorifyState
    from torch._functorch import config as functorch_config
    from torch._functorch._aot_autograd.descriptors import (
        BufferAOTInput,
        ForwardTokenAOTInput,
        ParamAOTInput,
        PlainAOTInput,
        PlainAOTOutput,
        SubclassGetAttrAOTInput,
        SyntheticBaseAOTInput,
    )
    from torch._functorch._aot_autograd.utils import make_boxed_func
    from torch._functorch.aot_autograd import aot_export_module
    from torch._functorch.partitioners import default_partition
    from torch._guards import TracingContext, detect_fake_mode, tracing
    from torch._higher_order_ops.effects import with_effects
    from torch._inductor import config as inductor_config
    from torch._ops import HigherOrderOperator, OpOverload, OpOverloadPacket, resolve_key
    from torch._prims.rng_prims import run_and_save_rng_state, run_with_rng_state
    from torch._prims_common import (
        ELEMENTWISE_TYPE_PROMOTION_KIND,
        elementwise_dtypes,
        suggest_memory_format,
    )
    from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
    from torch._subclasses.functional_tensor import FunctionalTensor
    from torch.fx.experimental import _config as shape_config
    from torch.utils._mode_utils import no_dispatch
    from torch.utils._python_dispatch import TorchDispatchMode, is_traceable_wrapper_subclass
    from torch.utils._python_dispatch import _disable_current_modes as disable_current_modes
    from torch.utils._pytree import (
        key_get,
        tree_flatten,
        tree_leaves,
        tree_leaves_with_path,
        tree_map,
        tree_map_only,
    )
    from torch.utils._sympy.functions import FloorDiv, Max, Min, Mod, PythonMod
    from torch.utils._sympy.printers import PythonPrinter
    from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy
else:

    def __getattr__(name: str) -> Any:
        """Runs the one import above that gives `name`."""
        if name not in (imports := _imports()):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module, original = imports[name]
        globals()[name] = getattr(__import__(module, fromlist=[original]), original)
        return globals()[name]


@functools.cache
def _imports() -> dict[str, tuple[str, str]]:
    """For each name that this file imports, its module and its name there."""
    return {
        alias.asname or alias.name: (node.module, alias.name)
        for node in ast.walk(ast.parse(Path(__file__).read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module
        for alias in node.names
    }


FORWARD_LEVEL = "_current_level"  # the binding reads it too


def is_forward_mode() -> bool:
    return forward_ad._current_level >= 0


is_forward_mode()


def version_of(tensor: torch.Tensor) -> int:
    """It rises with each write. An inference tensor has no such counter."""
    return 0 if tensor.is_inference() else tensor._version


def base_of(tensor: torch.Tensor) -> torch.Tensor:
    """The tensor that it is a view of, or else itself."""
    return tensor if tensor._base is None else tensor._base


def schema_of(op: "OpOverload") -> Any:
    return op._schema


def can_decompose(op: "OpOverload") -> bool:
    return op._can_decompose()


def native_kernel(op: "OpOverload", key: DispatchKey) -> Any:
    return functools.partial(op._op_dk, key)


def forget_dispatch(op: "OpOverload") -> None:
    """Needed after each change of `py_kernels`."""
    op._dispatch_cache.clear()


def hints_of(env: Any) -> dict[Any, Any]:
    """The value that each symbol of a ShapeEnv was traced with."""
    return env.backed_var_to_val if hasattr(env, "backed_var_to_val") else env.var_to_val


def is_static_input(node: torch.fx.Node) -> bool:
    """Whether an input of Dynamo's graph is a parameter, a buffer or the like."""
    return bool(node.meta.get("tensor_dict", {}).get("_dynamo_static_input_type"))


def dynamic_marker() -> Any:
    """What AOTAutograd calls with an output, and the set of its dynamic dimensions."""
    from torch._functorch._aot_autograd import runtime_wrappers

    names = vars(runtime_wrappers)
    return names.get("mark_dynamo_propagated_dynamic_indices") or names["maybe_mark_dynamic_helper"]


def has_replaced_composites() -> bool:
    """Whether torch.library has given an operator of ATen a kernel that tracing would run."""
    from torch.library import _impls

    kernels = (name.rpartition("/")[2] for name in _impls if name.startswith("aten/"))
    return not set(kernels) <= {"Meta", "CPU", "CUDA", "MPS", "XPU"}


def guards_of(program: "torch.export.ExportedProgram") -> list[str]:
    """What it assumes of its inputs, as Python expressions."""
    return program._guards_code


def uncompiled(module: torch.nn.Module) -> torch.nn.Module:
    """What torch.compile was given, if it made this module."""
    return getattr(module, "_orig_mod", module)


def attention_implementation(config: Any) -> str:
    """Of a config of transformers, which has a public setter only."""
    return config._attn_implementation


def supports_sdpa(model: Any) -> bool:
    """Of a model of transformers."""
    return model._supports_sdpa
