"""The element types, in the order of C's ow_dtype."""

from dataclasses import dataclass

from opwright.contract.tables import TABLES

_FLOAT, _BFLOAT = 2, 4  # DLDataTypeCode


@dataclass(frozen=True)
class Dtype:
    name: str
    code: int
    bits: int
    stored: str  # the C type in memory
    computed: str  # the C type in arithmetic
    enumerator: str  # in C's ow_dtype

    @property
    def floating(self) -> bool:
        return self.code in (_FLOAT, _BFLOAT)

    @property
    def itemsize(self) -> int:
        return self.bits // 8


DTYPES = {row["name"]: Dtype(**row) for row in TABLES["dtypes"]}

# In `tensor_dtypes`: whichever of the operator's `dtypes` the call has.
LEADING = "T"

CPU, CUDA = 1, 2  # DLDeviceType
