"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

EQUIVALENT = {
    "kernel.cu: constexpr int WEIGHT_CELLS = 3 * ALL / 4;": "the further cells are not used",
    "kernel.cu: for (int j = 0; j <= FEW; j++) weights[j] = few.at[j], weights[ALL + j] = few.at[FEW + j];": "no tap is as far as the further weight",
    "kernel.cu: if (down.radius >= SLIDE) ow::run_tiles(passes, Blur<T, true>{stencil, to, few, all}, workspace);": "the loop for tall windows can do a short one",
    "uint8_passes.h: (char *)rows[2 * step + 3] + stretch.first};": "these rows are only prefetched",
    "uint8_passes.h: OW_UNROLL_FOR(pairs, plan.down_pairs, 2, 4,": "a count that is not unrolled takes the general loop",
    "uint8_passes.h: const two_rows next = {(char *)rows[2 * step + 2] + stretch.first,": "these rows are only prefetched",
    "uint8_passes.h: const two_rows results = {upper, y + 1 < band.end ? upper + out.pitch : lines[1]};": "either spare line takes the row that is not wanted",
    "uint8_passes.h: pairs, plan.across_pairs, 2, 4,": "a count that is not unrolled takes the general loop",
    "uint8_passes.h: void **lines = ow_ring(2, 2, stretch.length), **paired = ow_ring(4, 5, stretch.length);": "a ring with more lines holds the same rows",
    "uint8_passes.h: void **lines = ow_ring(2, 3, stretch.length), **paired = ow_ring(4, 4, stretch.length);": "a ring with more lines holds the same rows",
    "wide_passes.h: (ow_t *)middle[plan->above + 1] + s.first);": "this row is only prefetched",
    "wide_passes.h: char *line = (char *)ow_scratch_line((unused + s.length) * size) + unused / size;": "it only aligns the line",
    "wide_passes.h: char *line = (char *)ow_scratch_line((unused + s.length) * size) - unused * size;": "it only aligns the line",
    "wide_passes.h: for (int byte = 0; byte < BLOCK * sizeof(ow_t); byte += 64)": "it only prefetches",
    "wide_passes.h: for (int j = 0; j < g->radius; j++) all |= (int)g->at[j];": "the weights add up to 65,536, so the centre follows from the others",
    "wide_passes.h: for (int j = 1; j <= g->radius; j++) all |= (int)g->at[j];": "the weights add up to 65,536, so the centre follows from the others",
    "wide_passes.h: memset(line + s.length * size, 0, OW_LINE_SLACK);": "it clears spare lanes, only for speed",
} | {
    key: "strips of any width give the same pixels"
    for key in [
        "uint8_passes.h: enum { RING_BYTES = 192 * 1024, LEAST_STRIP = 256 };",
        "wide_passes.h: const int64_t cached = WINDOW_BYTES / (2 * plan->above + 4) / ow_pixel_bytes(x);",
        "wide_passes.h: enum { VECTORS = 4, BLOCK = VECTORS * LANES, WINDOW_BYTES = 192 * 1024 };",
        "wide_passes.h: return ow_max_i64(cached, 8 * plan->side + BLOCK);",
    ]
}
