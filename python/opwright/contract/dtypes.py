"""The element types, in the order of OW_DTYPES in opwright/tensor.h."""

from dataclasses import dataclass

_INT, _UINT, _FLOAT, _BFLOAT, _BOOL = 0, 1, 2, 4, 6  # DLDataTypeCode


@dataclass(frozen=True)
class Dtype:
    name: str
    code: int
    bits: int
    stored: str  # the C type in memory
    computed: str  # the C type in arithmetic

    @property
    def floating(self) -> bool:
        return self.code in (_FLOAT, _BFLOAT)

    @property
    def itemsize(self) -> int:
        return self.bits // 8

    @property
    def enumerator(self) -> str:
        return "ow_bool8" if self.name == "bool" else f"ow_{self.name}"


DTYPES = {
    dtype.name: dtype
    for dtype in (
        Dtype("float32", _FLOAT, 32, "float", "float"),
        Dtype("float64", _FLOAT, 64, "double", "double"),
        Dtype("float16", _FLOAT, 16, "ow_f16", "float"),
        Dtype("bfloat16", _BFLOAT, 16, "ow_bf16", "float"),
        *(
            Dtype(f"{family}{bits}", code, bits, f"{family}{bits}_t", f"{family}{bits}_t")
            for family, code in (("int", _INT), ("uint", _UINT))
            for bits in (8, 16, 32, 64)
        ),
        Dtype("bool", _BOOL, 8, "uint8_t", "uint8_t"),
    )
}

# In `tensor_dtypes`: whichever of the operator's `dtypes` the call has.
LEADING = "T"

CPU, CUDA = 1, 2  # DLDeviceType
