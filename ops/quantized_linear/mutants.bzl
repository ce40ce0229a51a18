"""The mutants that cannot change a result."""

_BITS = "any number of bits but 4 is taken for 8"

EQUIVALENT = {
    "kernel.c: .bits = weight->ndim == 2 ? 9 : 4,": _BITS,
    "kernel.cu: if (weight->ndim == 2) multiply<T, 9>(stream, p);": _BITS,
    "kernel.cu: if (p.m < THIN_ROWS) return stream.launch(multiply_thin<T, BITS>, ow::grid_for(p.n * 32), p);": "both kernels can do 4 rows",
    "tiled.cuh: if (first_row + top < p.m && first_column + left < p.n) {": "it only skips products that are not stored",
}
