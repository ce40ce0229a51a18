"""What the binding does around a CUDA launch, with stand-ins for the libraries and the driver.

The stand-ins' "device" memory is NumPy's. torch is one of them, so the real one is never imported.
"""

import contextlib
import ctypes
import os
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

from opwright import _cuda_driver, registry
from opwright._native import core
from opwright.contract.dtypes import CUDA, DTYPES

DEVICE, LEGACY, OF_CUPY, OF_TORCH, OF_EXCHANGE = 3, 1, 0x7F00000000C0, 0x7F00000000D0, 0xE0
POINTER = ctypes.c_void_p
DLTENSOR_BYTES = 48

events = []
state = SimpleNamespace()


def python_api(name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


pointer_in = python_api("PyCapsule_GetPointer", POINTER, ctypes.py_object, ctypes.c_char_p)
new_capsule = python_api("PyCapsule_New", ctypes.py_object, POINTER, ctypes.c_char_p, POINTER)


class Array:
    """Of a library that follows the array API, and does not tell its stream."""

    device = "its device"

    def __init__(self, shape=(2, 4), dtype="float32"):
        self.host = np.zeros(shape, dtype)

    def capsule(self):
        capsule = self.host.__dlpack__()
        (ctypes.c_int32 * 2).from_address(pointer_in(capsule, b"dltensor") + 8)[:] = CUDA, DEVICE
        return capsule

    def __dlpack__(self, stream):
        events.append(("ready on", stream))
        return self.capsule()

    def __dlpack_device__(self):
        return CUDA, DEVICE

    def __array_namespace__(self):
        def empty(shape, *, dtype, device):
            assert device == self.device
            return type(self)(shape, dtype)

        return SimpleNamespace(empty=empty)


class CupyArray(Array):
    @property
    @contextlib.contextmanager
    def device(self):
        state.cupy_device = DEVICE
        yield
        state.cupy_device = 0


def cupy_empty(shape, dtype):
    assert state.cupy_device == DEVICE
    return CupyArray(shape, dtype)


def cupy_stream(device):
    assert device == DEVICE
    return SimpleNamespace(ptr=state.cupy)


def exchange_api(library):
    """A DLPackExchangeAPI, whose current stream is `library` in the state."""

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.py_object, POINTER)
    def view(tensor, out):
        tensor.kept = tensor.capsule()
        ctypes.memmove(out, pointer_in(tensor.kept, b"dltensor"), DLTENSOR_BYTES)
        return 0

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.POINTER(POINTER))
    def stream(device_type, device, out):
        out[0] = getattr(state, library) if (device_type, device) == (CUDA, DEVICE) else 0xBAD
        return 0

    version = 1
    table = (POINTER * 7)(version, 0, 0, 0, 0, *(ctypes.cast(f, POINTER) for f in (view, stream)))
    return new_capsule(table, b"dlpack_exchange_api", None), (table, view, stream)


class Exchanging(Array):
    __dlpack_c_exchange_api__, kept_alive = exchange_api("exchange")


class Tensor(Array):
    __dlpack_c_exchange_api__, kept_alive = exchange_api("torch")
    requires_grad = property(lambda self: False)
    is_neg = is_inference = lambda self: False

    def new_empty(self, shape, dtype):
        return Tensor(shape, dtype)

    def storage_offset(self):
        return 0


class OutOfMemoryError(RuntimeError):
    pass


class TorchHooks(ModuleType):
    tensor = parameter = Tensor
    dtypes, interceptors = tuple(DTYPES), ()
    forward_ad, forward_level = SimpleNamespace(level=-1), "level"

    def empty_like(self, like):
        return Tensor(like.host.shape, like.host.dtype)

    def allocate_scratch(self, size, device, stream):
        if size > state.room:
            raise OutOfMemoryError(f"tried to allocate {size} bytes")
        events.append(("allocate", size, device, stream))
        return size

    def release_scratch(self, memory):
        events.append(("release", memory))

    def __getattr__(self, name):
        return lambda *_: None


class Driver:
    """A stream means something only while the device's context is current."""

    def __init__(self):
        self.contexts = []

    def cuDeviceGet(self, handle, device):
        handle._obj.value = device

    def cuDevicePrimaryCtxRetain(self, context, handle):
        context._obj.value = 100 + handle.value

    def cuCtxPushCurrent_v2(self, context):
        self.contexts.append(context.value)

    def cuCtxPopCurrent_v2(self, _):
        self.contexts.pop()

    def cuStreamIsCapturing(self, stream, status):
        status._obj.value = stream.value == state.capturing

    def cuStreamSynchronize(self, stream):
        assert self.contexts == [100 + DEVICE]
        events.append(("wait", stream.value))
        return state.fault

    def cuGetErrorString(self, _, text):
        text._obj.value = b"an illegal memory access"


@ctypes.CFUNCTYPE(ctypes.c_int, POINTER)
def on_launch(stream):
    events.append(("launch", stream or LEGACY))
    return state.status


@pytest.fixture(autouse=True)
def libraries(monkeypatch):
    cuda = SimpleNamespace(get_current_stream=cupy_stream)
    cupy, driver = SimpleNamespace(ndarray=CupyArray, empty=cupy_empty, cuda=cuda), Driver()
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr(_cuda_driver, "_library", lambda: driver)
    core.use_torch(TorchHooks("hooks"))
    vars(state).update(cupy=OF_CUPY, torch=OF_TORCH, exchange=OF_EXCHANGE, cupy_device=0)
    vars(state).update(room=1000, capturing=None, status=0, fault=0)
    events.clear()
    yield
    assert not driver.contexts


@pytest.fixture
def load(tmp_path):
    def operator(name, library="libfake_cuda.so"):
        path = Path(__file__).with_name(library)
        callback = POINTER.in_dll(ctypes.CDLL(str(path)), "on_launch")
        callback.value = ctypes.cast(on_launch, POINTER).value
        (tmp_path / "cuda.so").symlink_to(path)
        (tmp_path / "cpu.so").symlink_to(registry.find(name).folder / "cpu.so")
        return core.Operator(name, os.fsencode(tmp_path))

    return operator


def order():
    return [event for event in events if event[0] in ("launch", "wait")]


def alone(stream):
    return [("launch", stream)]


def awaited(stream, *earlier):
    return [*(("wait", each) for each in earlier), ("launch", stream), ("wait", stream)]


@pytest.mark.parametrize("library", ["libfake_cuda.so", "libfake_cuda_without_allocator.so"])
@pytest.mark.parametrize(
    ("a", "b", "out", "streams", "wanted"),
    [
        (Tensor, Tensor, None, {}, alone(OF_TORCH)),
        (CupyArray, CupyArray, None, {}, alone(OF_CUPY)),
        (CupyArray, CupyArray, CupyArray, {"cupy": 0}, alone(LEGACY)),
        (Exchanging, Exchanging, None, {}, alone(OF_EXCHANGE)),
        (Exchanging, Exchanging, None, {"exchange": 0}, awaited(LEGACY)),
        (Array, Array, None, {}, awaited(LEGACY)),
        (CupyArray, Tensor, None, {"cupy": 0, "torch": 0}, alone(LEGACY)),
        (CupyArray, Tensor, None, {"cupy": OF_TORCH}, alone(OF_TORCH)),
        (CupyArray, Tensor, None, {}, awaited(OF_TORCH, OF_CUPY)),
        (Tensor, Tensor, CupyArray, {"torch": 0}, awaited(LEGACY, OF_CUPY)),
        (Tensor, Array, None, {}, awaited(OF_TORCH, LEGACY)),
        (CupyArray, Array, None, {"cupy": 0}, awaited(LEGACY)),
        (Array, CupyArray, None, {}, awaited(LEGACY, OF_CUPY)),
    ],
)
def test_the_host_waits_unless_all_share_a_known_stream(load, library, a, b, out, streams, wanted):
    vars(state).update(streams)
    result = load("add", library).call(a(), b(), out and out())
    assert (order(), type(result)) == (wanted, out or a)


@pytest.mark.parametrize(("kind", "stream"), [(Array, LEGACY), (CupyArray, OF_CUPY)])
def test_a_new_result_is_ready_before_the_launch_as_the_inputs_are(load, kind, stream):
    load("add").call(kind(), kind(), None)
    assert events[:4] == [("ready on", stream)] * 3 + [("launch", stream)]


@pytest.mark.parametrize(
    ("kinds", "wanted"),
    [
        ([CupyArray, CupyArray], alone(OF_CUPY)),
        ([CupyArray, Array], awaited(OF_CUPY, LEGACY)),
        ([CupyArray, CupyArray, Tensor], awaited(OF_TORCH, OF_CUPY)),
    ],
)
def test_a_list_is_ordered_as_one_call(load, kinds, wanted):
    rows = [(kind((4, 5, 3)), "both", None, None) for kind in kinds]
    assert list(map(type, load("flip").call_list(rows, False))) == kinds
    assert order() == wanted


def test_repeated_calls_are_awaited_once(load):
    load("add").repeat(2, Array(), Array(), None)
    assert order() == [("launch", LEGACY), *awaited(LEGACY)]


def test_a_failed_launch_is_awaited_too_and_its_error_is_the_one_raised(load):
    state.status, state.fault = 3, 700
    with pytest.raises(MemoryError):
        load("add").call(Array(), Array(), None)
    assert order() == awaited(LEGACY)


def test_a_fault_during_the_wait_is_raised(load):
    state.fault = 700
    with pytest.raises(RuntimeError, match=r"CUDA error 700 .*: an illegal memory access"):
        load("add").call(Array(), Array(), None)


@pytest.mark.parametrize("capturing", [OF_TORCH, OF_CUPY])
def test_a_call_that_must_wait_is_refused_in_a_graph(load, capturing):
    state.capturing, add = capturing, load("add")
    with pytest.raises(ValueError, match=r"add: its tensors .* CUDA graph"):
        add.call(Tensor(), CupyArray(), None)
    add.call(CupyArray(), CupyArray(), None)
    assert order() == alone(OF_CUPY)


@pytest.mark.parametrize("kind", [Array, CupyArray])
def test_a_result_may_have_no_dimensions(load, kind):
    result = load("sum").call(kind((5,)), 0, False, None)
    assert (type(result), result.host.shape) == (kind, ())


def test_jax_gets_room_for_int64_and_then_its_own_width(load, monkeypatch):
    class JaxArray(Array):
        def __init__(self, shape=(2, 4), dtype="float32"):
            super().__init__(shape, "int32" if dtype == "int64" and not wide else dtype)
            self.dtype = self.host.dtype

        def astype(self, dtype):
            return JaxArray(self.host.shape, dtype)

    @contextlib.contextmanager
    def enable_x64(value):
        wide.append(value)
        yield
        wide.pop()

    wide, dtypes = [], SimpleNamespace(canonicalize_dtype=lambda _: "int32")
    jax = SimpleNamespace(Array=JaxArray, enable_x64=enable_x64, dtypes=dtypes)
    monkeypatch.setitem(sys.modules, "jax", jax)
    assert load("argmax").call(JaxArray(), 0, False, None).dtype == "int32"
    assert order() == awaited(LEGACY)


def test_scratch_is_from_torch_only_in_a_call_with_its_tensors(load):
    add = load("add")
    add.call(Tensor(), Tensor(), None)
    assert events == [
        ("allocate", 100, DEVICE, OF_TORCH),
        ("allocate", 200, DEVICE, OF_TORCH),
        ("launch", OF_TORCH),
        ("release", 100),
        ("release", 200),
    ]
    events.clear()
    add.call(CupyArray(), CupyArray(), None)
    assert {event[0] for event in events} == {"ready on", "launch"}


@pytest.mark.parametrize("repeats", [False, True])
def test_lack_of_scratch_raises_the_error_of_torch_and_leaks_nothing(load, repeats):
    state.room, add, arguments = 100, load("add"), (Tensor(), Tensor(), None)
    with pytest.raises(OutOfMemoryError, match="200 bytes"):
        add.repeat(1, *arguments) if repeats else add.call(*arguments)
    assert events == [("allocate", 100, DEVICE, OF_TORCH), ("release", 100)]
    add.call(CupyArray(), CupyArray(), None)
    assert order() == alone(OF_CUPY)
