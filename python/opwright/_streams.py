"""Orders a CUDA call with the work of the libraries that its tensors come from.

DLPack orders a producer's work before the consumer's, and has no way back. So a call runs on its
tensors' own stream if they share a known one. Otherwise the host waits for it, since a producer
may at once read a result, or reuse the memory of an input that is dropped.
"""

import sys
from collections.abc import Sequence
from typing import Any

from opwright import _cuda_driver

LEGACY = 1  # the legacy default stream. CUDA takes 0 for it too, and DLPack does not.


def is_cupy(tensor: Any) -> bool:
    return isinstance(tensor, getattr(sys.modules.get("cupy"), "ndarray", ()))


def current(tensor: Any) -> int | None:
    """The stream on which its library would next use it; None if that does not tell, as JAX."""
    device = tensor.__dlpack_device__()[1]
    if is_cupy(tensor):
        return sys.modules["cupy"].cuda.get_current_stream(device).ptr or LEGACY
    if api := getattr(type(tensor), "__dlpack_c_exchange_api__", None):
        # A mere view of another library's memory has no stream, and answers 0 too.
        return sys.modules["opwright._core"].work_stream(api, device) or None
    return None


def join(
    op: str, device: int, tensors: Sequence[Any], torch_stream: int | None
) -> tuple[int, bool]:
    """A stream on which all is ready, and whether the host must wait for it after the launch.

    `tensors` are those that are not torch's. Each was exported for its current stream, or else for
    the legacy one. `torch_stream` is None in a call without torch tensors.
    """
    theirs = list(dict.fromkeys(map(current, tensors)))
    stream = (theirs[0] if torch_stream is None else torch_stream) or LEGACY
    if theirs == [stream]:
        return stream, False
    others = {each or LEGACY for each in theirs} - {stream}
    if any(_cuda_driver.is_capturing(device, each) for each in (stream, *others - {LEGACY})):
        raise ValueError(
            f"{op}: its tensors are not all on one known stream, so the call must wait, which a "
            "CUDA graph cannot capture; convert them with the capturing library's from_dlpack first"
        )
    for other in others:
        _cuda_driver.synchronize(device, other)
    return stream, True
