"""The private names of torch that the operators need.

All are read on import, so that one which has moved is found before any operator is defined.
"""

import torch
from torch.autograd import forward_ad

AUTOCAST_KEYS = {"cpu": torch._C.DispatchKey.AutocastCPU, "cuda": torch._C.DispatchKey.AutocastCUDA}
AFTER_AUTOGRAD = torch._C._after_autograd_keyset
below_autograd = torch._C._AutoDispatchBelowAutograd
excluding = torch._C._ExcludeDispatchKeyGuard
key_set = torch._C.DispatchKeySet
increment_version = torch._C._increment_version

count_dispatch_modes = torch._C._len_torch_dispatch_stack
has_function_mode = torch._C._is_torch_function_mode_enabled
is_autocasting = torch._C._is_any_autocast_enabled
is_tracing = torch._C._is_tracing
is_transforming = torch._C._are_functorch_transforms_active


def is_forward_mode() -> bool:
    """The binding reads the same variable."""
    return forward_ad._current_level >= 0


is_forward_mode()
