from collections.abc import Callable
from types import ModuleType
from typing import Any

compiler: str

class Operator:
    """An operator's libraries, which are loaded from `folder` on first use.

    `convert` replaces the arguments of a call whose image is no DLPack producer.
    """

    def __init__(
        self, name: str, folder: bytes, convert: Callable[[Any], tuple[Any, ...]] | None = None
    ) -> None: ...
    def call(self, *arguments_then_out: Any) -> Any:
        """The results; or NotImplemented if torch's dispatcher must see the call."""

    def compute(self, *arguments_then_out: Any) -> Any:
        """The results, for a call that has come through the dispatcher."""

    def repeat(self, count: int, *arguments_then_out: Any) -> float:
        """The seconds that `count` calls from C take. On CUDA, that is only to enqueue them."""

    def call_list(self, rows: list[tuple[Any, ...]], stacks: bool) -> Any:
        """As `call`, with a row of arguments for each image of a list. See list_call.h."""

    def repeat_list(self, count: int, rows: list[tuple[Any, ...]], stacks: bool) -> float: ...
    def validate(self, arguments: list[Any], out: list[Any]) -> None:
        """Checks a call whose tensors are (dtype code, bits, device type, device id, shape)."""

    def scratch_bound(self, arguments: list[Any], of_kernel: int) -> tuple[int, int]:
        """ow_scratch_bound, for arguments as `validate` takes them."""

def addresses(tensors: list[Any], layouts: bytes) -> bytes | None:
    """Pointers to torch tensors' data, if each has its rank, shape and strides in `layouts`."""

def run_program(
    entry: int, tensors: bytes, sizes: bytes, workspace: int, prepared: int, operators: bytes
) -> int:
    """The status of a compiled graph's entry point. Signal handlers run meanwhile."""

def use_arrays(hooks: ModuleType) -> None: ...
def use_torch(hooks: ModuleType) -> None: ...
def num_threads() -> int: ...
def set_num_threads(count: int) -> None: ...
def available_isas() -> str: ...
def isa() -> str: ...
def set_isa(name: str) -> None: ...
def multiply_adds() -> int:
    """Keeps every thread's float32 units busy for about a millisecond. Returns the operations."""

def work_stream(exchange_api: object, device: int) -> int:
    """A library's current CUDA stream, by the capsule of its DLPack exchange API."""

def with_dtype_code(capsule: object, code: int) -> object: ...
