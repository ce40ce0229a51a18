"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

_BOTH = {
    "rotate.cuh: if (N > 2 && t->stride[FEATURE] != 1) return rotate<T, Transposed, 1>(stream, x, cos, sin, out);": "no pack has two elements",
    "rotate.cuh: ow_ceil_div(x.shape[FEATURE] * 2, N)};": "the extra threads are past the end of the row, and neither load nor store",
    "views.h: return t->shape[POSITION] == 1 || t->stride[HEAD] <= t->stride[POSITION];": "it only changes the order in which rows are visited",
    "views.h: view.shape[HEAD] = 2, view.stride[HEAD] = 0;": "a table's stride between heads is 0",
}

EQUIVALENT = _BOTH | {
    "rotate.h: const int64_t run_bytes = ow_max_i64(r.run, shape[r.inner]) * row_bytes;": "it only divides the work differently",
    "views.h: view.shape[d] = table->shape[d + table->ndim + RANK];": "only the backward operator reads a table's sizes",
}

BACKWARD_EQUIVALENT = _BOTH | {
    "backward_kernel.cu: if (exists && threadIdx.y == 1) table.store(own, s % 2, total);": "every thread of a column holds the sum",
    "backward_kernel.cu: if (N > 2 && t->data && t->stride[FEATURE] != 1)": "no pack has two elements",
    "backward_kernel.c: if (n % RECENT_ROWS != 0) ow_carry(sums, recent, length);": "it carries more often",
    "backward_kernel.c: if (n % RECENT_ROWS == 1) ow_carry(sums, recent, length);": "it carries as often",
    "backward_kernel.c: ow_total(row_at(&t->out, own, 1, position), sums, 2, length);": "a table's stride between heads is 0",
    "rotate.cuh: out.store(at, false, Transposed ? first + into_first : first + into_first);": "that branch is the forward operator's",
} | {
    key: "rope's own cases have several runs, and catch it"
    for key in [
        "rotate.h: at[BATCH] = band * r->runs, at[r->inner] = band % r->runs * r->run;",
        "rotate.h: at[BATCH] = band / r->runs, at[r->inner] = band % r->runs / r->run;",
        "rotate.h: const int64_t rows = ow_min_i64(r->run, shape[r->inner] + at[r->inner]);",
        "rotate.h: ow_parallel_for(shape[BATCH] / r.runs * shape[r.outer], GRAIN_BYTES / run_bytes, rotate_runs, &r);",
    ]
}
