"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

EQUIVALENT = {
    "erosion.cuh: const int buffers = stencil.reach.left + 1 + stencil.reach.right >= MOST_DIRECT ? 2 : 1;": "the second buffer goes unused",
    "erosion.cuh: source.read(top + done, height + done, head);": "the further rows are not used",
    "extremes.h: OW_UNROLL_FOR(n, count, 2, MOST_LINES,": "a count that is not unrolled takes the general loop",
    "filter.h: void *to = k ? f->suffixes[ow_min_i64(k, f->rows_left + 1)] : f->line;": "the further suffixes are never read, and their lines are written again",
    "kernel.c: return ow_bordered_row(s->x, y + 1 + s->down.after, OW_BORDER_REPLICATE);": "this row is only prefetched",
    "kernel.c: row_after(&s, ready + 1), to);": "this row is only prefetched",
    "kernel.c: row_after(&s, ready - 2), to);": "this row is only prefetched",
} | {
    key: "too many rows only keep more suffixes of a window than are used"
    for key in [
        "kernel.c: filter dilation = filter_for(x, down, across, band.end + band.begin, true);",
        "kernel.c: filter erosion = filter_for(x, down, across, band.end + band.begin, false);",
        "kernel.c: filter f = filter_for(x, down, across, band.end + band.begin, dilates_first(mode));",
        "kernel.c: filter first = filter_for(x, down, across, end + begin, dilates_first(mode));",
        "kernel.c: filter second = filter_for(x, down, across, band.end + band.begin, !first.highest);",
    ]
}
