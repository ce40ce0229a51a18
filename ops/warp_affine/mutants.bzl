"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

EQUIVALENT = {
    "band.h: (source.bottom + source.top) * llabs(x.pitch) + ow_row_bytes(x) <= INT32_MAX;": "a box that is not read in place is copied, with the same result",
    "kernel.c: OW_KERNEL bool is_whole(float shift) { return shift == rintf(shift) && fabsf(shift) < 65536; }": "a shift that is not copied is sampled, with the same result",
    "kernel.c: OW_KERNEL bool is_whole(float shift) { return shift == rintf(shift) && fabsf(shift) <= 65537; }": "a shift that is not copied is sampled, with the same result",
    "kernel.c: const float step = axis.per_column * TILE_WIDTH;": "it is the distance of a prefetch",
    "band.h: const int sets = 4096 >> __builtin_ctzll(w->x.pitch | 4096);": "a box that is not read in place is copied, with the same result",
    "kernel.c: if (taps > (OW_FLOATING ? 1 : 3)) return false;": "no filter has three taps",
    "kernel.c: return fabsf(step) < 65536 ? step : 0;": "it is the distance of a prefetch",
    "band.h: return fabsf(w->slope) * TILE_WIDTH > 12 * sets;": "a box that is not read in place is copied, with the same result",
    "kernel.c: taps_at(w, corner / 2 ? tile.bottom : tile.top, corner % 3 ? tile.right : tile.left);": "it visits the same corners in another order",
    "kernel.c: w.ahead = step_of(w.map.y) * x.pitch + step_of(w.map.x) * ow_pixel_bytes(x);": "it is the distance of a prefetch",
    "kernel.cu: if (in_words && width > TILE) {": "a tile that is not written in words is written an element at a time",
    "kernel.cu: static constexpr int THREADS = TILE * ACROSS, BLOCKS = TAPS * C >= 8 ? 1 : 2;": "BLOCKS only limits the registers",
    "kernel.cu: static constexpr int THREADS = TILE * ACROSS, BLOCKS = TAPS / C > 8 ? 1 : 2;": "BLOCKS only limits the registers",
    "kernel.cu: without __syncwarp();": "the second one matters only to a block with several tiles, which takes an image of over 33 million pixels in a list",
    "lanes.h: OW_KERNEL real splat(float x) { return x + (real){0}; }": "the sign of a zero position or weight changes no pixel",
    "lanes.h: const bool has_gaps = bytes % 5;": "the look-up does nothing where there is no gap",
    "lanes.h: const int bytes = channels * SIZE, words = bytes <= 4 ? 1 : bytes <= 9 ? 2 : 4;": "no pixel has 5 or 9 bytes",
    "lanes.h: const int bytes = channels * SIZE, words = bytes <= 5 ? 1 : bytes <= 8 ? 2 : 4;": "no pixel has 5 or 9 bytes",
    "lanes.h: if (used <= 9) memcpy(to + k * used, &low, used);": "no piece has 9 bytes",
    "lanes.h: v[0] = ow_px_zip_low(first, v[1], 4), v[1] = ow_px_zip_high(first, v[1], 5);": "any size above 2 is taken as 4",
    "lanes.h: v[0] = ow_px_zip_low(first, v[1], 5), v[1] = ow_px_zip_high(first, v[1], 4);": "any size above 2 is taken as 4",
    "taps.h: const float raised = at >= limits.low ? at : limits.low;": "the two are equal there",
    "taps.h: return raised <= limits.high ? raised : limits.high;": "the two are equal there",
    "sample.cuh: interior_columns = interior_rows ? ow_max_i64(x.width - TAPS - 1 - 2 * MARGIN, 0) : 0;": "a pixel that is not read as words is read an element at a time",
    "sample.h: const char *const next = from.data + s->ahead;": "that address is only prefetched",
    "sample.h: const int moved = channels == 3 && k + 1 < LANES ? 5 : channels;": "the next pixel overwrites the excess",
    "sample.h: const int moved = channels == 3 && k + 2 < LANES ? 4 : channels;": "the next pixel overwrites the excess",
    "tile.h: const addressing address = {source ? source->top : 0, source ? source->left : 1, from.pitch,": "without a source, collect_strip replaces the offsets",
    "tile.h: const addressing address = {source ? source->top : 1, source ? source->left : 0, from.pitch,": "without a source, collect_strip replaces the offsets",
    "tile.h: else if (w->taps == 2) locate(&s, w->map, y, address, 3);": "locate treats 3 as 2",
    "tile.h: ow_copy_few(ow_corner_at(w->out, y, x, 2).data, (const char *)w->outside,": "the step between rows is not used for one pixel's address",
} | {
    key: "it takes rows over a GiB apart, which no case of the matrix has; limits_test.py has them"
    for key in [
        "band.h: (source.bottom - source.top) * llabs(x.pitch) + ow_row_bytes(x) < INT32_MAX;",
        "band.h: (source.bottom - source.top) * llabs(x.pitch) - ow_row_bytes(x) <= INT32_MAX;",
        "band.h: (source.bottom - source.top) / llabs(x.pitch) + ow_row_bytes(x) <= INT32_MAX;",
        "sample.cuh: if (!adjacent || x.height * (llabs(x.row_step) + x.width * C) >= INT32_MAX) return;",
        "sample.cuh: if (!adjacent || x.height * (llabs(x.row_step) - x.width * C) > INT32_MAX) return;",
    ]
}
