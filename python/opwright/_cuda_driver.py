"""The CUDA driver. A process that has a CUDA tensor has loaded and initialised it."""

import ctypes
import functools


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def call(function: str, *arguments: object) -> None:
    """Raises RuntimeError if it fails. The GIL is released meanwhile."""
    if status := getattr(_library(), function)(*arguments):
        text = ctypes.c_char_p(b"unknown error")
        _library().cuGetErrorString(status, ctypes.byref(text))
        raise RuntimeError(f"CUDA error {status} in {function}: {(text.value or b'').decode()}")


def handle_of(device: int) -> ctypes.c_int:
    handle = ctypes.c_int()
    call("cuDeviceGet", ctypes.byref(handle), device)
    return handle


def total_memory(device: int) -> int:
    size = ctypes.c_size_t()
    call("cuInit", 0)
    call("cuDeviceTotalMem_v2", ctypes.byref(size), handle_of(device))
    return size.value


@functools.cache
def _primary_context(device: int) -> ctypes.c_void_p:
    """The one that every user of the CUDA runtime shares. It is never released."""
    context = ctypes.c_void_p()
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), handle_of(device))
    return context


def on_stream(function: str, device: int, stream: int, *arguments: object) -> None:
    """A default stream's handle means that of the current context."""
    call("cuCtxPushCurrent_v2", _primary_context(device))
    try:
        call(function, ctypes.c_void_p(stream), *arguments)
    finally:
        _library().cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))


def synchronize(device: int, stream: int) -> None:
    on_stream("cuStreamSynchronize", device, stream)


def is_capturing(device: int, stream: int) -> bool:
    status = ctypes.c_int()
    on_stream("cuStreamIsCapturing", device, stream, ctypes.byref(status))
    return bool(status.value)
