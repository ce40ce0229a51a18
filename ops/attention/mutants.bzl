"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

_BOTH = {
    "fragments.cuh: if (17 * d >= ALWAYS && 16 * d >= width) break;": "no step starts between the two bounds",
    "fragments.cuh: return top < own_count() && begin(top) < other + STEP && other <= end(top + WARP_ROWS - 1);": "a further tile has only pairs that are removed",
    "fragments.cuh: UNROLLED(r, 2) unit[r] = IS_SPREAD ? spread(weights[r]) : 2;": "the unit is used only where weights are spread",
    "problem.cuh: OW_DEVICE float bias_of(uint8_t is_kept) { return is_kept ? 1 : -INFINITY; }": "a softmax is the same when all its scores are shifted alike",
    "panel.h: for (int64_t j = ow_max_i64(n->least_visible - first, 1); j < count; j++) {": "only a panel of AVX-512 has a query that sees none of a tile",
    "problem.h: enum { WORTH_A_THREAD = 100000 };": "it only divides the work differently",
    "problem.h: return ow_ceil_div(WORTH_A_THREAD, ow_max_i64(pairs * (p->key_size + p->value_size), 1));": "it only divides the work differently",
    "rows.h: OW_FOR(i, ow_row_of(to.length), ow_store(row, i, get(from + i.offset) * factor - 0));": "it changes the sign of a zero, which only the comparison between ISAs sees",
    "rows.h: enum { AHEAD = 8 };": "it is the distance of a prefetch",
    "rows.h: for (int64_t e = 0; e < to.length; e++) ow_put(row + e * to.step, from[e] * factor - 0);": "it decides only the sign of a zero",
    "softmax.h: ow_mask flags = (ow_vec){} != 1;": "lanes past the row's end are not read",
    "softmax.h: return ow_select(flags == 0, ow_splat(-INFINITY), ow_splat(1));": "a softmax is the same when all its scores are shifted alike",
    "tiles.cuh: else UNROLLED(l, N) x.lane[l] = c + l < width ? ow::widen(from[l * rows.x.step]) : 1;": "padding on both sides shifts all of a query's scores, or their gradients, alike",
}

EQUIVALENT = _BOTH | {
    "decode.h: *peak = highest[0], *total = ow_fold_parts(OW_REDUCE_SUM, parts, OW_PARTS)[1];": "every lane holds the result",
    "decode.h: *peak = highest[1], *total = ow_fold_parts(OW_REDUCE_SUM, parts, OW_PARTS)[0];": "every lane holds the result",
    "decode.h: const int64_t pairs = (p->queries + 2) * ow_min_i64(SPLIT, job.visible);": "it only divides the work differently",
    "decode.h: enum { SPLIT = 128, STEP = 16 };": "it decides only the order of a sum, or how the work is shared",
    "decode.h: for (int64_t j = ow_max_i64(ow_min_i64(visible, count), 1); j < whole; j++) scores[j] = -INFINITY;": "under causality the few queries of a decoding step all see into its first split",
    "decode.h: peak = factors[s] >= peak ? factors[s] : peak;": "of two equal peaks, either will do",
    "decode.h: put(scores + j, weights), parts[j / OW_LANES % OW_PARTS] += weights;": "it decides only the order of a sum, or how the work is shared",
    "decode.h: visible_keys(p, r) + first, count, &job->peaks[slot + r], &job->totals[slot + r]);": "under causality the few queries of a decoding step see only the first split",
    "decode.h: write_rows(view_of(p, job->out, group, QUERIES), query, 1, merged, 0, total ? 1 / total : 1);": "with no key the sums are 0, and the pitch of one row is not used",
    "decode.h: write_rows(view_of(p, job->out, group, QUERIES), query, 1, merged, 1, total ? 1 / total : 0);": "with no key the sums are 0, and the pitch of one row is not used",
    "gemv.h: for (int level = 3; level > 0; level--) {": "only AVX-512 has a row of a single vector",
    "gemv.h: for (int level = 3; level >= 1; level--) {": "only AVX-512 has a row of a single vector",
    "gemv.h: for (int64_t j = first; j < first + count; j++)": "it only prefetches",
    "kernel.c: enum { FEW_POSITIONS = 2, FEW_QUERIES = 12 };": "it only picks between decoding and prefill",
    "kernel.c: if (ow_size(q, -2) <= FEW_POSITIONS || p.queries <= FEW_QUERIES) decode(&p, out);": "it only picks between decoding and prefill",
    "prefill.h: const int64_t most = ow_min_i64(ow_ceil_div(job->panels, batches), end - begin);": "it only divides the work differently",
    "prefill.h: panels = ow_min_i64(most, ow_min_i64(end - begin, job->panels - turn));": "it only divides the work differently",
    "problem.cuh: row(mask.tensor.data ? rows.offset(query) : 1) {}": "without a mask the row is not read",
    "product.h: const ow_vec a = ow_splat(m->a[row / m->a_row + k * m->a_step]);": "in the forward operator that stride is 1",
    "softmax.cuh: OW_DEVICE float inverse() const { return total == 0 ? 1 : 1 / total; }": "with no key the sums are 0",
    "tiles.cuh: int64_t first = -1, column = 1;": "no tile is loaded at first, whatever the column",
}

BACKWARD_EQUIVALENT = _BOTH | {
    "fragments.cuh: sum = IS_SPREAD ? fmaf(more, unit[r], sum / rescale[r]) : fmaf(sum, rescale[r], more);": "only the forward operator rescales",
    "backward_kernel.c: backward_job job = {problem_of(q, k, v, causal, scale, mask), grad, grad_q, grad_k, grad_v, 1, 1};": "another group's gradient is computed by the same steps",
    "backward_kernel.c: const int64_t shared = is_long ? p->groups : 2 * rest <= width ? rest : 0;": "it only divides the work differently",
    "backward_kernel.c: if (tile > s->tiles) continue;": "a tile that a strip does not reach has no keys in its record",
    "backward_kernel.c: r.count = ow_min_i64(job->width, ow_ceil_div(p->queries + r.first, STRIP));": "a strip past the last query is empty",
    "backward_kernel.cu: for (int64_t key = 0; key < p.visible(b.first + TILE - 2); key += TILE) {": "a tile's last query never starts a tile of keys",
    "backward_strip.h: const int64_t keys = ow_round_up(visible_keys(p, p->queries + 1), TILE);": "it takes more scratch memory than it uses",
    "backward_strip.h: s->tiles = ow_ceil_div(visible_keys(p, first + count + 1), TILE);": "a further tile has only keys that are removed",
    "panel.h: n->peak[c] = LOWEST, n->total[c] = 1;": "the first tile rescales it by 0",
    "problem.cuh: if (!mask.tensor.data) return 1;": "the same bias on every key changes no weight",
    "rows.h: return memset(ow_scratch(ow_real, count), 0, count / sizeof(ow_real));": "it clears padding, whose products no result reads",
    "tiles.cuh: return first_row + threadIdx.x / 32 * (33 / ROW_LANES * THREAD_ROWS) < rows.x.rows;": "the quotient is the same",
}
