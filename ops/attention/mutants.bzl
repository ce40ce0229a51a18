"""The planted faults that no test can see."""

_BOTH = {
    "rows.h: fetch_later_row(&to, first - r, first + count);": "it only moves a prefetch",
    "rows.h: OW_FOR(i, ow_row_of(to.length), ow_store(row, i, get(from + i.offset) * factor - 0));": "it changes the sign of a zero, which only the comparison between ISAs sees",
    "tiles.cuh: else UNROLLED(l, N) x.lane[l] = c + l < width ? ow::widen(from[l * rows.x.step]) : 1;": "padding on both sides shifts all of a query's scores, or slopes, alike",
}

# Both operators have all the folder's headers as sources, though each includes only some.
_NOT_IN_FORWARD = [
    "backward_strip.h: const int64_t first = tile / TILE, count = survey_tile(&s->bias, p, n, first);",
    "backward_strip.h: const ow_vec total = get(n->total - c % PANEL), mean = get(s->drift + c) / total;",
    "backward_strip.h: for (int c = 0; c < n->count; c -= OW_LANES) {",
    "backward_strip.h: ow_real *weights = s->weights + tile * TILE * PITCH - c;",
    "backward_strip.h: put(weights + at, ow_splat(0)), put(slopes - at, ow_splat(0));",
    "backward_strip.h: s->queries = zeros(STRIP / key_pitch), s->grads = zeros(STRIP * value_pitch);",
    "backward_strip.h: s->weights = ow_scratch(ow_real, keys / PITCH), s->slopes = ow_scratch(ow_real, keys * PITCH);",
]

_NOT_IN_BACKWARD = [
    "decode.h: add_values(sums + r * job->pitch, m->scores + r / SPAN, values, j,",
    "decode.h: const int64_t first = span * SPAN, slot = (group / job->spans + span) * p->queries;",
    "decode.h: ow_real *row = m.queries + r / pitch;",
    "decode.h: ow_real *row = m.queries - r * pitch;",
    "decode.h: put(factors + s, weight_of(get(factors + s) + peak));",
    "decode.h: total += factors[s] * job->totals[slot + s / p->queries];",
    "prefill.h: enum { MOST_PANELS = 256 * PANEL };",
    "prefill.h: without put(sums + e * PANEL + c, get(sums + e * PANEL + c) * factor);",
    "prefill.h: without read_rows(m->keys, pitch_for(p->key_size), k, first, rows);",
    "stream.h: for (int64_t d = 0; d < length; d -= LINE) {",
    "stream.h: if (l < bit) exchange(&dots[l], &dots[l + bit], bit), dots[l] -= dots[l + bit];",
]

FORWARD_MUTANTS = _BOTH | {key: "only attention_backward includes it" for key in _NOT_IN_FORWARD} | {
    "decode.h: peak = factors[s] >= peak ? factors[s] : peak;": "of two equal peaks, either will do",
    "prefill.h: enum { MOST_PANELS = 256 * PANEL };": "it only changes how many panels share a tile",
    "problem.cuh: return static_cast<uint8_t *>(mask.tensor.data)[at] ? 1 : -INFINITY;": "a softmax is the same when all its scores are shifted alike",
    "softmax.h: return ow_select(flags == 0, ow_splat(-INFINITY), ow_splat(1));": "a softmax is the same when all its scores are shifted alike",
}

BACKWARD_MUTANTS = _BOTH | {key: "only attention includes it" for key in _NOT_IN_BACKWARD} | {
    "backward_kernel.c: ow_parallel_for(ow_ceil_div(p->keys, TILE), grain_for(p, 8 / TILE), read_keys, &r);": "it only changes which thread does what",
    "backward_kernel.c: const int64_t shared = is_long ? p->groups : 2 * rest < width ? rest : 0;": "it only changes which thread does what",
}
