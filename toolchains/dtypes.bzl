"""The element types. C and Python get theirs from this table, through tables.bzl."""

visibility("//...")

# DLDataTypeCode
_INT, _UINT, _FLOAT, _BFLOAT, _BOOL, _E4M3, _E5M2 = 0, 1, 2, 4, 6, 10, 12

def _dtype(code, bits, stored, computed = None, on_cuda = None, precision = None):
    """The C types in memory, in arithmetic and in a CUDA kernel; and the bits of a float's significand."""
    return struct(code = code, bits = bits, stored = stored, computed = computed or stored, on_cuda = on_cuda or stored, precision = precision)

# A dtype's place here is its number in ow_dtype, which built operators and exported files hold.
# So a new one goes at the end.
DTYPES = {
    "float32": _dtype(_FLOAT, 32, "float", precision = 24),
    "float64": _dtype(_FLOAT, 64, "double", precision = 53),
    "float16": _dtype(_FLOAT, 16, "ow_f16", "float", "__half", precision = 11),
    "bfloat16": _dtype(_BFLOAT, 16, "ow_bf16", "float", "__nv_bfloat16", precision = 8),
    "int8": _dtype(_INT, 8, "int8_t"),
    "int16": _dtype(_INT, 16, "int16_t"),
    "int32": _dtype(_INT, 32, "int32_t"),
    "int64": _dtype(_INT, 64, "int64_t"),
    "uint8": _dtype(_UINT, 8, "uint8_t"),
    "uint16": _dtype(_UINT, 16, "uint16_t"),
    "uint32": _dtype(_UINT, 32, "uint32_t"),
    "uint64": _dtype(_UINT, 64, "uint64_t"),
    "bool": _dtype(_BOOL, 8, "uint8_t", on_cuda = "ow::bool8"),
    "float8_e4m3fn": _dtype(_E4M3, 8, "ow_e4m3", "float", precision = 4),
    "float8_e5m2": _dtype(_E5M2, 8, "ow_e5m2", "float", precision = 3),
}
