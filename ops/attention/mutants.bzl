"""The planted faults that no test can see."""

_BOTH = {
    "softmax.h: return ow_select(flags == 0, ow_splat(-INFINITY), ow_splat(1));": "a softmax is the same when all its scores are shifted alike",
    "rows.h: prefetch_later_row(&to, first - r, first + count);": "it only moves a prefetch",
    "rows.h: OW_FOR(i, ow_row_of(to.length), ow_store(row, i, get(from + i.offset) * factor - 0));": "it changes the sign of a zero, which only the comparison between ISAs sees",
    "tiles.cuh: else UNROLLED(l, N) x.lane[l] = c + l < width ? ow::widen(from[l * rows.x.step]) : 1;": "padding on both sides shifts all of a query's scores, or their gradients, alike",
}

FORWARD_MUTANTS = _BOTH | {
    "decode.h: peak = factors[s] >= peak ? factors[s] : peak;": "of two equal peaks, either will do",
    "decode.h: prefetch_rows(values, j - STEP, STEP);": "it only moves a prefetch",
    "prefill.h: for (int64_t first = 0; first <= visible; first += TILE) {": "the further tile has no keys",
    "prefill.h: enum { MOST_PANELS = 256 * PANEL };": "it only changes how many panels share a tile",
    "problem.cuh: return static_cast<uint8_t *>(mask.tensor.data)[at] ? 1 : -INFINITY;": "a softmax is the same when all its scores are shifted alike",
}

BACKWARD_MUTANTS = _BOTH | {
    "backward_kernel.c: ow_parallel_for(ow_ceil_div(p->keys, TILE), grain_for(p, 8 / TILE), read_kv, &r);": "it only changes which thread does what",
    "backward_kernel.c: ow_parallel_for(whole, grain_for(p, 4 * p->queries * p->keys), differentiate, &job);": "it only changes which thread does what",
    "backward_strip.h: const int64_t keys = ow_round_up(visible_keys(p, p->queries + 1), TILE);": "it takes more scratch memory than it uses",
    "backward_kernel.c: const int64_t shared = is_long ? p->groups : 2 * rest < width ? rest : 0;": "it only changes which thread does what",
}
