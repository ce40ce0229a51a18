"""The element types, in the order of C's ow_dtype."""

from dataclasses import dataclass

from opwright.contract.tables import TABLES


@dataclass(frozen=True)
class Dtype:
    name: str
    code: int
    bits: int
    stored: str  # the C type in memory
    computed: str  # the C type in arithmetic
    on_cuda: str  # the type in a CUDA kernel
    precision: int | None  # the bits of a float's significand
    enumerator: str  # in C's ow_dtype

    @property
    def floating(self) -> bool:
        return self.precision is not None

    @property
    def itemsize(self) -> int:
        return self.bits // 8

    @property
    def in_numpy(self) -> bool:
        return self.name != "bfloat16" and not self.name.startswith("float8")


DTYPES = {row["name"]: Dtype(**row) for row in TABLES["dtypes"]}
HALVES = tuple(name for name, dtype in DTYPES.items() if dtype.floating and dtype.bits == 16)
FLOAT8 = tuple(name for name, dtype in DTYPES.items() if dtype.floating and dtype.bits == 8)

# In `tensor_dtypes`: whichever of the operator's `dtypes` the call has.
LEADING = "T"

CPU, CUDA = 1, 2  # DLDeviceType
