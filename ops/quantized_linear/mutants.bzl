"""The mutants that cannot change a result."""

_BITS = "any number of bits but 4 is taken for 8"

EQUIVALENT = {
    "kernel.c: .bits = weight->ndim == 2 ? 9 : 4,": _BITS,
    "kernel.cu: if (weight->ndim == 2) multiply<T, 9>(stream, p);": _BITS,
    "kernel.cu: if (p.m < THIN_ROWS) return stream.launch(multiply_thin<T, BITS>, ow::grid_for(p.n * 32), p);": "both kernels can do 4 rows",
    "tiled.cuh: if (first_row + top < p.m && first_column + left < p.n) {": "it only skips products that are not stored",
    "operands.cuh: const uint4 bytes = load_bytes(p.weight + (column * p.blocks + block) * 16, 17);": "it loads at most 16",
    "operands.cuh: if (lane == 0) p.steps[i / BLOCK] = is_usual ? step : step < FLT_MIN ? 1 : NAN;": "the block's values are zero",
    "operands.cuh: if (lane == 0) p.steps[i / BLOCK] = is_usual ? step : step <= FLT_MIN ? 0 : NAN;": "a step of FLT_MIN is usual",
    "operands.cuh: if (lane == 1) p.steps[i / BLOCK] = is_usual ? step : step < FLT_MIN ? 0 : NAN;": "every lane has the step",
    "operands.cuh: reinterpret_cast<int8_t *>(p.rounded)[i - lane + place] = is_usual ? int(rintf(x / step)) : 1;": "the block's step is zero or NaN",
    "thin.cuh: for (int row = 0; row <= THIN_ROWS; row++) {": "the loop ends at the last row of x",
    "thin.cuh: if (lane == 1) p.store(row, column, total);": "every lane has the total",
}
