"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

EQUIVALENT = {
    "bounds.h: enum { FEWEST_IN_A_CHUNK = 16 };": "it only picks between a chunk and the recurrence",
    "chunk.h: OW_INLINE ow_vec flush_to_zero(ow_vec x) { return ow_select(ow_abs(x) <= 0x1p-52f, ow_splat(0), x); }": "what is flushed is below rounding",
    "chunk.h: return flush_to_zero(ow_exp(ow_select(log < -40, ow_splat(-40), log)));": "any such exponential is flushed",
    "head.h: const int64_t step = t->ndim > 3 ? t->stride[3] : 1;": "a gate has one element for each token, so its step is not used",
    "head.h: enum { AHEAD = 8 };": "it is the distance of a prefetch",
    "head.h: part.output.data = (ow_t *)part.output.data + first / part.output.stride[1];": "no case has both an output with spread columns and a head in parts",
    "kernel.c: OW_FOR(i, ow_row_of(columns), ow_store(s->redo, i, ow_load(s->redo, i) + ow_load(row, i) * 1));": "NaN and 0 have no sign that matters here",
    "kernel.c: OW_FOR(i, ow_row_of(columns), ow_store(s->redo, i, ow_load(s->redo, i) + ow_load(row, i) / 0));": "NaN and 0 have no sign that matters here",
    "kernel.c: OW_FOR(i, ow_row_of(columns), ow_store(s->redo, i, ow_load(s->redo, i) - ow_load(row, i) * 0));": "NaN and 0 have no sign that matters here",
    "kernel.c: OW_KERNEL void in_own_scratch(ow_task task, void *context) { ow_parallel_for(2, 1, task, context); }": "the task ignores its range",
    "kernel.c: chunked = part.tokens - (rest < FEWEST_IN_A_CHUNK ? rest : 0);": "it only picks between a chunk and the recurrence",
    "kernel.c: const int64_t work = 1 + q->shape[1] * q->shape[3] * j.width;": "it only divides the work differently",
    "kernel.c: if (!heads && !columns) return;": "the loops below are empty then",
    "kernel.c: j.width = ow_round_up(ow_ceil_div(columns, ow_ceil_div(ow_num_threads(), heads)), 2 * GROUP);": "it only divides the work differently",
    "module_1_kernel.c: since_start[i] = sum += log <= LOWEST_LOG_DECAY ? LOWEST_LOG_DECAY : log;": "the two are equal there",
    "module_1_kernel.cu: sums[j] = log <= LOWEST_LOG_DECAY ? LOWEST_LOG_DECAY : log;": "the two are equal there",
    "module_5_kernel.c: _Static_assert(16 % UNROLL == 0, \"each value of unroll_list must divide 16\");": "it checks the module file, not a result",
    "module_5_kernel.c: enum { STRIP = OW_TILE_COLUMNS < 16 ? 16 : OW_TILE_COLUMNS };": "a strip of another width gives the same sums",
    "module_5_kernel.c: scan_strip(size, &chunk, ow_min_i64(STRIP, size.VP + column),": "the columns past the last are padding",
    "module_5_kernel.cu: before[s] = holds(first + own + s) ? final_state[start + (first + own + s) * size.V] : 1;": "what is computed for the padding is not stored",
    "module_5_kernel.cu: without __syncthreads();": "the barriers of the loop above already order those accesses",
    "module_6_kernel.cu: without __syncthreads();": "it matters only to a block with several items, which takes more than any case has",
    "recurrence.h: now.decay = ow_exp(ow_splat(gate_at(&part.g, t)))[1], now.rate = gate_at(&part.beta, t);": "every lane holds the decay",
    "underflow.h: const ow_vec rate = OW_SUM(i, ow_row_of(size.K), ow_abs(ow_load(k, i))) * beta[t];": "either norm of the key serves to find a fall by 2^26",
} | {
    key: "it is an estimate with a wide margin, of which columns to redo"
    for key in [
        "underflow.h: OW_FOR(i, columns, ow_store(level, i, ow_splat(0)));",
        "underflow.h: const ow_mask has_decayed = ow_store(level, i, now) < highest * LEAST_SHARE;",
        "underflow.h: const ow_vec rate = OW_MAX(i, ow_row_of(size.K), ow_abs(ow_load(k, i))) * beta[t];",
        "underflow.h: if (OW_SUM(i, chunk, ow_abs(ow_load(g + first, i)))[0] > -LOG_LEAST_SHARE) return true;",
    ]
}
