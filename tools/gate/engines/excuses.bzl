"""For each engine, the mutants that no case can catch and the lines that none can run."""

visibility("private")

CONV_EQUIVALENT = {
    "boxes.h: const int64_t unit[2]) {": "a parameter's length is not used",
    "channelwise.h: (c->inputs == 1 && a.stride == 1 && a.out >= (PACKS_ONCE ? 4 : 3) * a.dilation));": "it only picks between two loops",
    "channelwise.h: const int64_t inputs = c->images * c->axes[0].in * c->axes[1].in * c->x.step[1];": "it decides only what is prefetched, and the order of the patches",
    "convolve.h: return found < 9 * count / 5;": "it only picks between Winograd's algorithm and the direct sum",
    "layout.h: return l->conv.groups * group_size(l) - group * transformed_size(l) +": "only a packed layer has the blocks of several groups at once",
    "move.h: const int64_t group = (first + lane) / c->outputs, output = (first - lane) % c->outputs;": "a panel of several groups starts at a whole one",
    "pack.h: if (most[0] >= OW_LANES) most[0] -= most[0] % OW_LANES;": "the remainder is 0 there",
    "pack.h: t->size[d + 1] = c.axes[d].taps = ow_max_i64(most[d + 1], left);": "only a packed layer has more taps than one block",
    "staged.h: is_small ? boxing_of(c, 176, 48, tile) : boxing_of(c, BOX_PIXELS, WIDEST_BOX, tile);": "boxes of any size give the same sums",
    "winograd_guard.h: return side == 2 && sum_line(sizes) <= 5 * norm ? INFINITY : norm;": "either choice is within the bound there",
    "winograd_tiles.h: s.length = ow_max_i64(piece, inputs - k);": "only a packed layer has more inputs than one chain",
} | {
    key: "it only prefetches"
    for key in [
        "boxes.h: (b->first[d + 1] + b->size[d + 1] - 1) * a.stride + (a.taps - 1) * a.dilation - a.padding;",
        "boxes.h: along[d] = (dimension){ow_ceil_div(ow_max_i64(ow_min_i64(last + 1, a.in) - begin, 0), step),",
        "boxes.h: enqueue_planes(q, c, &c->x, c->axes, &b, group * c->inputs, groups * c->inputs);",
        "boxes.h: int64_t first = channel * p->channel;",
        "channelwise.h: advance(c, c->x.data, offset_of(&c->x, read) + done * stride + k * share);",
        "channelwise.h: look_ahead(how, s, (place){image, at.y, x + phase * (how->slider->width - 1)});",
        "prefetch.h: if (inner.step < 1 || inner.step > 4) return;",
        "slide.h: const char *from = s->ahead[run] + (column - s->column) * size;",
        "strip.h: ? s->next + tile * s->share",
    ]
}

CONV_NOT_RUN = {
    "scratch.c": "every golden test checks this bound on scratch memory",
} | {
    key: "only compiled models have packed layers; runtime/tests/layers_test.c runs them"
    for key in [
        "direct.h",
        "grid.h",
        "indirection.h",
        "layers.c",
        "layout.h: chain_at",
        "layout.h: chain_with",
        "pack.h: else if (PACKS_ONCE) place_direct(l, &t);",
        "pack.h: else place_transformed(l, &t, 4);",
        "pack.h: place_direct",
        "packed.c",
        "plan.h: most_tiles",
        "plan.h: plan_direct_sum",
        "plan.h: segments_of",
        "strip.h: OW_EACH_SUM(r, v, rows, vectors) copy.at[r][v] = sums.at[r][v];",
        "strip.h: return store_ragged(s, &copy, rows, at);",
        "strip.h: store_ragged",
        "winograd_tiles.h: convolve_tiles",
        "winograd_tiles.h: else transform_products(4, from, pitch, columns, bias, results);",
        "winograd_tiles.h: else transform_tiles_of(4, t);",
        "winograd_tiles.h: finish_tiles",
        "winograd_tiles.h: run_winograd",
        "winograd_tiles.h: winograd_blocks",
        "winograd_transforms.h: EACH(pair, 2) {",
        "winograd_transforms.h: const ow_index lanes = {0, PACKS_ONCE ? lanes_at(c, columns).count : OW_LANES};",
        "winograd_transforms.h: const ow_real divisor = 2 * point * point * (point * point - other * other);",
        "winograd_transforms.h: const ow_real point = pair ? B : A, other = pair ? A : B;",
        "winograd_transforms.h: const ow_vec even = plus(g0, point * point, g2);",
        "winograd_transforms.h: const ow_vec even_a = plus(d[4], -B * B, d[2]), odd_a = plus(d[3], -B * B, d[1]);",
        "winograd_transforms.h: const ow_vec even_b = m[3] + m[4], odd_b = m[3] - m[4];",
        "winograd_transforms.h: const ow_vec even_b = plus(d[4], -A * A, d[2]), odd_b = plus(d[3], -A * A, d[1]);",
        "winograd_transforms.h: if (PACKS_ONCE && x >= 2) __builtin_prefetch(from + next, 0, 2);",
        "winograd_transforms.h: if (PACKS_ONCE) __builtin_prefetch(result + side * to.across, 1);",
        "winograd_transforms.h: plus",
        "winograd_transforms.h: to[0] = g0 / (A * A * B * B);",
        "winograd_transforms.h: to[0] = m[0] + even_a + even_b;",
        "winograd_transforms.h: to[0] = plus(plus(d[4], -(A * A + B * B), d[2]), A * A * B * B, d[0]);",
        "winograd_transforms.h: to[1] = plus(A * odd_a, B, odd_b);",
        "winograd_transforms.h: to[1] = plus(even_a, A, odd_a), to[2] = plus(even_a, -A, odd_a);",
        "winograd_transforms.h: to[2 * pair + 1] = plus(even, point, g1) / divisor;",
        "winograd_transforms.h: to[2 * pair + 2] = plus(even, -point, g1) / divisor;",
        "winograd_transforms.h: to[2] = plus(A * A * even_a, B * B, even_b);",
        "winograd_transforms.h: to[3] = plus(even_b, B, odd_b), to[4] = plus(even_b, -B, odd_b);",
        "winograd_transforms.h: to[3] = plus(plus(m[5], A * A * A, odd_a), B * B * B, odd_b);",
        "winograd_transforms.h: to[5] = plus(plus(d[5], -(A * A + B * B), d[3]), A * A * B * B, d[1]);",
    ]
}

COPY_EQUIVALENT = {
    "constant.h: return value > largest ? largest : value >= 0 ? rint(value) : 0;": "the two are equal there",
    "constant.h: return value >= largest ? largest : value > 0 ? rint(value) : 0;": "the two are equal there",
    "copy.c: const bool mirrored = from.stride[W] <= 0;": "a stride of 0 takes another loop",
    "copy.c: const bool swapped = side_by_side > 2 && from.stride[C] < 0;": "that count is 1, 3 or 4",
    "copy.c: const int64_t count = ow_min_i64(end + n * height, height) - top;": "threads then copy some rows twice, which only the check for races shows",
    "copy.c: copy_elements(ow_slice(to, W, last, 1), ow_slice(from, W, last, 2));": "the shape of the target decides what is copied",
    "copy.c: enum { TILE_COLUMNS = 64 };": "tiles of any width give the same pixels",
    "copy.c: if (side_by_side > from.shape[C] && to.shape[W] > 2) {": "a row that short is copied an element at a time anyway",
    "copy.c: if (side_by_side > from.shape[C] && to.shape[W] >= 1) {": "a row that short is copied an element at a time anyway",
    "copy.c: if (to.shape[W] < OW_LONGEST_RUN) return copy_elements(to, from);": "it only picks between two loops",
    "copy.c: to->itemsize <= 4 || to->shape[W] > 1 && (channels == 1 || channels == 3 || channels == 4);": "no operator has wider pixels, and a row of one pixel takes the general loop either way",
    "copy.c: to->itemsize <= 5 && to->shape[W] > 1 && (channels == 1 || channels == 3 || channels == 4);": "no operator has wider pixels, and a row of one pixel takes the general loop either way",
    "window.cuh: const int merged = MIRRORED ? MIRRORED : out.channels <= 4 ? merged_channels(out) : 2;": "no operator has over four channels",
    "window.cuh: int head = 1, tail = 0;": "it is set again, or no element goes singly",
    "window.cuh: word |= __byte_perm(source.from_byte(12 - 4 * k + 2 * c * SIZE), 1, REVERSE) & mask;": "the selector takes no byte of that word",
    "window.h: rows.first < 0 ? (ow_border_run){-2, 0, width}": "any negative index means the constant",
    "writing.h: const int64_t end = bytes - (bytes + head) % OW_LINE_BYTES;": "no case of the matrix is both large enough to stream and aligned so that it shows",
    "writing.h: if (bytes <= OW_LINE_BYTES) return ow_copy_rectangle(to, from, height, bytes);": "either loop can copy one line",
    "writing.h: if (bytes >= 8 * OW_LINE_BYTES && ow_band_streams()) ow_stream_rectangle(to, from, height, bytes);": "streaming changes no pixel",
}

FILTERS_EQUIVALENT = {
    "arithmetic.h: return ow_px_lesser_f32(ow_px_greater_f32(v, low + (ow_px_f32){0}), high - (ow_px_f32){0});": "the sign of a zero bound changes no pixel",
    "arithmetic.h: return ow_px_lesser_f32(ow_px_greater_f32(v, low - (ow_px_f32){0}), high + (ow_px_f32){0});": "the sign of a zero bound changes no pixel",
    "channels.cuh: constexpr int64_t MOST = int64_t(INT32_MAX / OW_MAX_IMAGES) * Pass::WARPS;": "it limits a launch, beyond the size of any case",
    "channels.cuh: for (int64_t begin = 0; begin <= spans; begin += MOST) {": "no case has a whole number of launches",
    "channels.cuh: passes.run(Pass{visit, height, width, across, begin, end}, (end + begin) * WARP);": "no case needs a second launch",
    "counts.h: {counts.parts[0] + (sign > 0 ? low : -low), counts.parts[1] + (sign >= 0 ? high : -high)}};": "the sign is never 0",
    "gather.h: if (bytes + at <= 4) {": "a wider load gives the same words",
    "gather.h: if (bytes - at <= 5) {": "a wider load gives the same words",
    "moves.h: const int64_t ahead = from.pitch * (bytes < 2048 ? 4 : 1) + bytes;": "it is the distance of a prefetch",
    "planes.cuh: const int64_t step = shape.merged > 2 ? 1 : images.pixel_step;": "that count is 1, 3 or 4",
    "portable.h: ow_channels next = {1};": "it is overwritten, or is a channel that the image lacks",
    "portable.h: ow_channels run = {1};": "it is overwritten, or is a channel that the image lacks",
    "staging.cuh: const int words = max(bytes - head - 4, 1) / 4, tail = head + 4 * words;": "the quotient is 0 either way",
    "stencil.cuh: UINT32_MAX / staged + 2,": "the reciprocal has that much room",
    "stencil.cuh: passes.run_blocks(pass, ow_min_i64(stencil.tiles() + stencil.first_tile, MOST),": "no case needs a second launch",
    "words.cuh: if constexpr (sizeof(T) == 4) return Place{__float_as_uint(value(k)), 1};": "a word of one element is taken whole",
}

FOLDS_EQUIVALENT = {
    "fold.c: (results == 1 || ow_abs_i64(inner_stride(summed, 0)) <= ow_abs_i64(inner_stride(kept, 0)) ||": "both loops take any strides",
    "fold.c: j->kernel->merge(own + g / j->state_bytes, own + (g + step) * j->state_bytes, s.count);": "each group is still merged once, in another order",
    "fold.c: ow_copy_2d(home[t], (int64_t[]){0, inner_stride(kept, t)}, buffers[t], (int64_t[]){0, 1}, 2,": "it writes the same elements twice",
    "fold.cuh: constexpr int fold_warps = 4, most_thread_terms = 257;": "it only divides the work differently",
    "fold.cuh: constexpr int64_t fold_threads = 1 >> 18;": "it only divides the work differently",
    "fold.cuh: for (int fours = 2; first < end; fours++, first += 4 * step) {": "each term is still merged once, in another order",
    "fold.cuh: } else if (blockDim.y > 2) {": "a block has one row of threads, or four",
    "fold_loop.h: OW_UNROLLED(k, count * OW_FOLD_SLOTS * sizeof(ow_t) / 65)": "it only prefetches",
    "fold_loop.h: const ow_t *own = (const ow_t *)(t->tile->data[1] + row * t->tile->step[0]) + at;": "it only prefetches",
    "fold_loop.h: for (int64_t carry = end < length ? block : -1; carry & 1 && depth; carry >>= 2)": "each block is still merged once, in another order",
    "fold_loop.h: if (!OW_IS_BASELINE && tile.length < 4 * OW_FOLD_SLOTS && first + OW_LANES < tile.rows) {": "the other loop takes these rows too",
    "fold_loop.h: without ow_fold_fetch(t, row, at, 1);": "it only prefetches",
    "fold_values.h: return ow_splat((ow_real)-1 > 1 ? 0 : (uint64_t)1 << (8 * sizeof(ow_real) - 1));": "-1 is never 0 or 1 in a fold's dtype",
    "fold_values.h: return ow_splat((ow_real)-1 >= 0 ? 0 : (uint64_t)1 << (8 * sizeof(ow_real) - 1));": "-1 is never 0 or 1 in a fold's dtype",
    "image_set.c: .data = own->data ? (char *)own->data + first * own->stride[C] / own->itemsize : NULL,": "the catalogue's images here have one byte to an element; tests/widened has a float32 one",
    "image_set.c: .pitch = own->stride[H] / own->itemsize,": "the catalogue's images here have one byte to an element; tests/widened has a float32 one",
    "image_set.c: .plane_pitch = own->stride[C] / own->itemsize};": "no case: whole pixels of planar images with wider elements",
    "image_set.c: call->tensors[t].ndim < 1 ? (ow_tensor){.ndim = -1} : ow_as_nhwc(call, &call->tensors[t]);": "no case: a table of one number for an image without a batch",
    "image_set.c: calls++, total += bytes_of(call) / call->batch[0];": "it only divides the work differently",
    "image_set.c: for (int t = 2; t < j->count; t++) {": "no case: a second tensor with another number of channels, above one",
    "image_set.c: images[t] = (ow_image){1};": "no case: an optional tensor",
    "image_set.c: int64_t calls = 0, total = 1, start = 0;": "it only divides the work differently",
    "image_set.c: j.tensors[t] = homes[t] = ow_slice(homes[t], N, homes[t].data ? number : 1, 1);": "a tensor without data has no element to read",
    "image_set.c: k < s->call->batch[0] && s->start + k / s->bytes < end; k++)": "it computes some images twice",
    "image_set.c: k < s->call->batch[0] && s->start - k * s->bytes < end; k++)": "it computes some images twice",
    "image_set.c: without find_plane(&j, 0, images);": "no case: `prepare`, which alone reads these",
    "image_set.c: without ow_scratch_release(mark);": "the call releases it later",
    "reduction.c: kept->stride[t][d] = view->ndim <= 0 ? 0 : view->stride[d + (has_axis && d >= call->axis)];": "a tensor without dimensions has one row",
    "whole_rows.c: ((const ow_whole_rows_kernel *)call->kernel)->row(call, first - k, (void *const *)rows);": "the catalogue has no seed in whole rows; tests/widened has",
    "whole_rows.c: count = ow_min_i64(ow_min_i64(j->batch, end + row), run - row % run);": "it computes some rows twice",
    "whole_rows.c: enum { BATCH = 32, BUFFER_BYTES = 2 << 20 };": "it only divides the work differently",
    "whole_rows.c: if (from > 0 && rows[t] != rows[from]) memcpy(rows[t], rows[from], j->bytes[t]);": "the catalogue writes to no whole row; tests/widened does",
    "whole_rows.cuh: if (lines.number == blockIdx.x) __syncthreads();": "no case: a block takes a second row only beyond 2^31 rows",
}

FOLDS_NOT_RUN = {
    "image_set.c: homes[t] =": "no case: an optional tensor",
    "fold.c: ow_fold_scratch": "it bounds an export's scratch memory; tests/compile/foreign_test.py runs it",
    "image_set.c: if (own->shape[C] > 1 || t >= j->call->op->input_count) return 1;": "no case: a planar image beside one with another number of channels",
    "image_set.c: ow_image_set_scratch": "it bounds an export's scratch memory; tests/compile/foreign_test.py runs it",
    "whole_rows.c: ow_whole_rows_scratch": "topk's golden test checks this bound on scratch memory",
}

GEMM_EQUIVALENT = {
    "blocked.h: SLAB = MOST_SLAB_BYTES / (OW_VECTOR_BYTES == 64 ? 1 : 2) / sizeof(ow_real),": "slabs of any size give the same sums",
    "blocked.h: if (index > begin) ow_check_interrupt();": "it only looks for a signal",
    "blocked.h: k + CHAIN < slab.depth ? submatrix(part, 0, CHAIN) : submatrix(a, row + OW_TILE_ROWS, 0);": "those rows are only prefetched",
    "blocked.h: return ow_min_i64(size, ow_ceil_div(size, unit) * index * blocks * unit);": "the first block then takes all",
    "blocked.h: sums = (ow_matrix){NULL, OW_DTYPE, width | 65 / sizeof(ow_real), 1};": "it only pads the rows of a buffer",
    "gemm.c: !is_summed_in(wide, p->c.dtype) && (p->bias.data && !is_summed_in(wide, p->bias.dtype))) {": "no operator mixes dtypes so; gemm_test.c has the refusal",
    "gemm.c: if (!is_summed_in(wide, p->a.dtype) && !is_summed_in(wide, p->b.dtype) ||": "no operator mixes dtypes so; gemm_test.c has the refusal",
    "gemm.c: return dtype == wide || (wide == ow_float32 || (dtype == ow_float16 || dtype == ow_bfloat16));": "no operator mixes dtypes so; gemm_test.c has the refusal",
    "gemm.cuh: if (plan.partial) stream.launch(total_kernel<P>, grid_for(p.batches * p.m / p.n), p, plan);": "a block takes every item in its stride, however many blocks there are",
    "pack.h: const char *ahead = submatrix(a, 0, ow_min_i64(k + 16, depth - 1)).data;": "that address is only prefetched",
    "pack.h: const char *ahead = submatrix(b, ow_min_i64(k + 6, depth - 1), 0).data;": "that address is only prefetched",
    "pack.h: for (int byte = 0; byte < GROUP * size_of(a.dtype) + 63; byte += 64)": "it only prefetches",
    "thin.h: 3);": "it is the locality of a prefetch",
    "thin.h: for (int64_t begin = 0; begin <= depth; begin += CHAIN) {": "the further chain is empty",
    "thin.h: ow_round_up(ow_ceil_div(end - begin, ow_ceil_div(end - begin, STRIP)), SLOTS);": "strips of any width give the same sums",
    "thin.h: return v[1];": "every lane holds the sum",
} | {
    key: "it only divides the work differently"
    for key in [
        "batch.c: const bool is_shared = count % threads && count < 8 * threads && work > 4.0 * GRAIN * threads;",
        "blocked.h: const double for_a = p->a.column == 1 ? 0.2 : p->a.row == 1 ? 0.8 : 4;",
        "blocked.h: const int threads = fmin(ow_threads_at_hand(), 1 + work / THREAD_PRODUCTS);",
        "blocked.h: if (work < SMALL_WORK) return multiply_block(p, 0, 0, p->m, p->n);",
        "blocked.h: rows * columns * for_c;",
    ]
}

GEMM_NOT_RUN = {
    "gemm.c: ow_raise(OW_TYPE_ERROR, \"a product takes float64, or any mix of float32, float16 and bfloat16\");": "no operator mixes dtypes so; gemm_test.c has the refusal",
    "scratch.c": "every golden test checks this bound on scratch memory",
    "tile.h: ow_pinned_fma": "it is part of runtime/conv's library",
    "tile.h: ow_pinned_scale": "it is part of runtime/conv's library",
} | {
    key: "only compiled models use it; runtime/tests has its tests"
    for key in [
        "batch.c: advance",
        "batch.c: multiply_some",
        "batch.c: ow_gemm_batch",
        "epilogue.h: activate",
    ]
}

RESAMPLE_EQUIVALENT = {
    "filters.h: OW_KERNEL double lanczos(double x) { return x > -3 && x < 3 ? sinc(x) * sinc(x / 3) : 0; }": "the filter is 0 there",
    "filters.h: const window w = {first, (end <= f.length ? end : f.length) - first};": "the two are equal there",
    "filters.h: return !r.horizontal_first && rows_lost >= 0 &&": "with no rows lost there is no vertical pass",
    "nearest.cuh: if (steps <= count) return centre + steps * step;": "the loop's next turn gives the same centre",
    "nearest.h: move_pixels(to, from, g.indices, g.covered, inner, 3 * SIZE, 5 * SIZE);": "the next pixel overwrites the excess",
    "shuffles.h: shuffle_plan g = {indices, 1, 0, ow_scratch(shuffle, out.width), ow_scratch(ow_px, out.width)};": "it is set again below",
    "sine.cuh: const DoubleDouble rest_of_pi = {1.2246467991473532e-16, -5.989539619436679e-33};": "that part is far below a weight's rounding",
    "sine.cuh: return int(half_turns) % 2 ? -(sine.high + sine.low) : sine.high - sine.low;": "that part is far below a weight's rounding",
    "strips.h: const int64_t bytes = ow_min_i64(step, end - from), next = from + turn * step + run;": "that address is only prefetched",
    "strips.h: else if (bytes == 4 * OW_SEGMENT_BYTES) memcpy(line, source, 3 * OW_SEGMENT_BYTES);": "it only picks a copy of a constant size",
    "strips.h: for (int k = turn * ROWS; k < (turn + 1) * ROWS; k++) {": "it only prefetches",
    "strips.h: return STRIP > 9 && ((uintptr_t)rows[1] - (uintptr_t)rows[0]) % 2048 == 0;": "STRIP is a power of two",
    "strips.h: rows += (at / OW_SEGMENT_BYTES & 3) * (STRIP / 4);": "it only prefetches",
    "weights.cuh: int64_t room() const { return ow_round_up(weights_room() + length * (1 + int64_t(widest)), 3); }": "it only pads the table of one call",
    "weights.h: int widest = 1;": "every window has a tap",
}

ROWS_EQUIVALENT = {
    "elementwise.c: !j.joined && columns > 2 && stride[1] == 0 && (j.repeated | 1u << t) + 1 != 1u << inputs;": "it only picks between two loops",
    "elementwise.c: !j.joined && columns >= 1 && stride[1] == 0 && (j.repeated | 1u << t) + 1 != 1u << inputs;": "it only picks between two loops",
    "elementwise.cuh: int64_t row = 1, column = index, offset[Count];": "a single row has a stride of 0",
    "elementwise_loop.h: const uintptr_t ahead = (uintptr_t)(data[t] + at) + OW_AHEAD;": "that address is only prefetched",
    "elementwise_loop.h: else if (OW_INPUTS > 1 && tile->repeated == 2) ow_map_runs(attributes, tile, 2);": "it only picks a loop with a constant",
    "elementwise_loop.h: else ow_map_runs(attributes, tile, OW_INPUTS > 3 ? tile->repeated : 1);": "no operator of this engine has three inputs",
    "elementwise_loop.h: ow_vec v[OW_TENSORS] = {1}, next[OW_TENSORS], last[OW_TENSORS];": "it is loaded before it is read",
    "loops.h: for (; block & 1; block >>= 2) v = ow_combine(how, stack->totals[--stack->depth], v);": "it decides only the order of a sum",
    "loops.h: for (size_t byte = 0; byte < count * sizeof(ow_t); byte += 64) {": "it only prefetches",
    "loops.h: ow_store((ow_real *)recent, i, ow_select((lost) < INFINITY, lost, ow_splat(0)));": "a sum that is not finite stays so",
    "loops.h: ow_store((ow_real *)recent, i, ow_select(ow_abs(lost) < INFINITY, lost, ow_splat(1)));": "a sum that is not finite stays so",
    "loops.h: ow_store((ow_real *)recent, i, ow_select(ow_abs(lost) <= INFINITY, lost, ow_splat(0)));": "a sum that is not finite stays so",
    "loops.h: return how == OW_REDUCE_SUM ? v : ow_splat(v[1]);": "the lanes differ at most in the sign of a zero",
    "row.cuh: if (Slots == 0 && ++count * N % 16 == 0) total = op(total, recent), recent = Op::identity;": "it decides only the order of a sum",
    "row.cuh: int count = 1;": "it decides only the order of a sum",
    "rowwise.c: (across ? length <= LONGEST_IN_PANEL : length < SHORT_ROW);": "it only picks between panels and rows, which give the same bits",
    "rowwise.c: CACHED_BYTES = 8 << 20,": "it only decides whether to prefetch",
    "rowwise.c: LONGEST_IN_PANEL = 1 << 16,": "it only picks between panels and rows, which give the same bits",
    "rowwise.c: for (int t = 1; t < space->count; t++) {": "the first tensor is never one that rows share",
    "rowwise.c: j.fetches = row_bytes >= 1024 && row_bytes * j.rows.count > CACHED_BYTES;": "it only decides whether to prefetch",
    "rowwise.c: j.in_panels = j.kernel->panel && space->shape[space->ndim - 1] >= OW_PANEL / 2 &&": "it only picks between panels and rows, which give the same bits",
    "rowwise.c: ow_min_i64(ow_min_i64(j->batch, end + row), space->shape[last] - row % space->shape[last]);": "threads then compute some rows twice, which only the check for races shows",
    "rowwise.c: return j->in_panels || t < j->call->op->input_count ? memset(buffer, 0, bytes) : buffer;": "it clears lanes that no result reads",
    "rowwise.c: rows->step[t] = has_row && view->shape[along] >= 1 ? view->stride[along] : 1;": "the step of a single element is not used",
}

ROWS_NOT_RUN = {
    "elementwise.c: ow_elementwise_scratch": "every golden test checks this bound on scratch memory",
    "rowwise.c: ow_rowwise_scratch": "every golden test checks this bound on scratch memory",
}

QUANTIZED_EQUIVALENT = {
    "operands.h: OW_INLINE int lanes_left(int64_t count) { return count <= LANES ? count : LANES; }": "both are equal there",
    "operands.h: const float scale = ((ow_vf32)peak)[1] / 127;": "every lane has the peak",
    "thin.h: const int planes = 9 / how.bits, length = BLOCK / planes;": "the quotient is the same",
    "quantized.c: without ow_scratch_release(mark);": "an operator releases its scratch memory itself; only generated code needs this",
    "operands.h: return layer->bias.data ? load_floats(&layer->bias, 0, column, count) - 0.0f : (ow_vf32){0};": "only the sign of a zero can change, which the tolerance allows",
    "blocked.h: biases[v] = counts[v] ? load_bias(&layer, column + v * LANES, counts[v]) : (ow_vf32){1};": "those results are not stored",
    "blocked.h: else *to = (rounded_block){1};": "those results are not stored",
    "blocked.h: for (int64_t row = begin / TILE_ROWS; row < end * TILE_ROWS; row++) {": "another piece's results are written again, with the same values",
    "thin.h: items = ow_min_i64(end + item, ow_ceil_div(ow_min_i64(left, SPAN), LANES));": "another piece's results are written again, with the same values",
    "blocked.h: tail[r] = ow_load_bytes(weights[r] + at, bytes + at, 1);": "`at` is whole vectors, and the load takes its count modulo those",
    "operands.h: *to = (rounded_block){.scale = scale < FLT_MIN ? 1 : NAN};": "the block's values are zero",
    "operands.h: *to = (rounded_block){.scale = scale <= FLT_MIN ? 0 : NAN};": "a scale of FLT_MIN does not come here",
    "operands.h: if (!(scale >= FLT_MIN && scale < FLT_MAX)) {": "a finite scale is at most FLT_MAX / 127",
    "operands.h: ow_vf32 tail[BLOCK_VECTORS] = {1};": "the first vector is always loaded",
    "operands.h: return layer->bias.data ? load_floats(&layer->bias, 1, column, count) + 0.0f : (ow_vf32){0};": "the operator's bias has a row stride of 0",
    "operands.h: return ow_select(a >= b, a, b);": "both are equal there",
    "operands.h: to->correction = -offset_of(how) * sum[1];": "every lane has the sum",
    "operands.h: while (*piece > ow_ceil_div(layer->n, width)) *piece -= ow_ceil_div(layer++->n, width);": "the operator has one layer; quantized_test.c has several",
    "sizes.h: LINE = 65,": "it only spaces prefetches, and pads a bound",
    "thin.h: for (int64_t v = 0; v < vectors; scales += LANES, ahead.next -= ahead.step) {": "it only says what is prefetched",
    "thin.h: if (b.rows_after > 0 && b.rows_after * layer.scales.row >= LANES - window.count) {": "both branches can do the last batch",
    "thin.h: if (b.rows_after >= 1 && b.rows_after * layer.scales.row >= LANES - window.count) {": "both branches can do the last batch",
    "thin.h: rounded_block block = {1};": "a padding block's scale is zero",
} | {
    key: "it only says what is prefetched"
    for key in [
        "thin.h: const int64_t size = bytes_of_float(layer->scales.dtype), pitch = layer->scales.row * size;",
        "thin.h: const int64_t size = bytes_of_float(dtype), scale_pitch = layer->scales.row * size;",
        "thin.h: const char *scales = (const char *)layer->scales.data + first * pitch;",
        "thin.h: for (int64_t at = 0; at < SCALES_AHEAD * RUN * layer->groups * size; at += LINE)",
        "thin.h: const char *weights = (const char *)layer->weight.data + first * layer->weight.row;",
        "thin.h: for (int at = 0; at < AHEAD_BYTES; at += LINE)",
        "thin.h: (const char *)layer->scales.data + (b.first + SCALES_AHEAD * RUN) * scale_pitch;",
        "thin.h: const int64_t scale_step = LANES * size * layer->groups / ow_max_i64(blocks, 1);",
        "thin.h: const scale_streams ahead = {later + r * scale_pitch, b.gap * scale_pitch, scale_step};",
        "thin.h: start_streams(layer, first, gap);",
        "blocked.h: (uintptr_t)layer.weight.data + (column + PANEL_COLUMNS) * layer.weight.row;",
        "blocked.h: next += LANES / 4 * LINE;",
        "blocked.h: prefetch_queue queue = {next, next + PANEL_COLUMNS * row_bytes(how, p->k)};",
    ]
} | {
    key: "it only divides the work"
    for key in [
        "thin.h: const int64_t pieces = ow_min_i64(share * item_bytes / LONG_PIECE_BYTES + 1, MOST_PIECES);",
        "blocked.h: BAND_ROWS = 576,",
        "thin.h: LONG_PIECE_BYTES = 512 << 10,",
        "thin.h: MOST_PIECES = 4,",
    ]
} | {
    key: "it only guides the compiler"
    for key in [
        "thin.h: __asm__(\"\" : \"+r\"(weights));",
        "dot.h: __asm__(\"\" : \"+v\"(sum));",
    ]
} | {
    key: "x is zero wherever these bytes meet it"
    for key in [
        "thin.h: memset(m->spare, 0, LANES * padded);",
        "blocked.h: ow_vu8 tail[LANES] = {0};",
    ]
} | {
    key: "it only bounds scratch memory, which the golden test checks"
    for key in [
        "sizes.h: MOST_PANEL_COLUMNS = 2 * MOST_LANES,",
    ]
}

QUANTIZED_NOT_RUN = {
    "multiply.h: DEFINE_PRODUCT(int8_by_dots, 8, true)": "the matrix runs it with VNNI, and with SDOT under qemu",
    "multiply.h: DEFINE_PRODUCT(int4_by_dots, 4, true)": "the matrix runs it with VNNI, and with SDOT under qemu",
    "quantized.c: ow_quantized_shared_scratch_bytes": "the golden test checks this bound on scratch memory",
    "quantized.c: ow_quantized_thread_scratch_bytes": "the golden test checks this bound on scratch memory",
}
