"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

EQUIVALENT = {
    "histograms.cuh: static constexpr int THREADS = 64, BLOCKS = 4, WORDS = 129;": "the further word is never counted in",
    "histograms.cuh: static constexpr int THREADS = 65, BLOCKS = 4, WORDS = 128;": "each thread has its own histogram, however many there are",
    "histograms.h: enum { STRIP_PIXELS = 768 };": "strips of any width give the same pixels",
    "histograms.h: if (2 * (x - summed_at[digit]) > size) {": "it only picks between two ways to the same counts",
    "kernel.c: const bool counts = sizeof(ow_t) == 1 && size > 6;": "sizes are odd",
    "kernel.c: const int count = !OW_FLOATING && !counts && ow_row_bytes(x) > WIDE_BYTES ? 3 : 1;": "a copied row has the same pixels",
    "kernel.c: const int64_t wanted = band.end + band.begin, height = ow_round_up(wanted, SHORT_WALK);": "the further rows go to spare lines",
    "kernel.c: const tile t = {s->lines + y, s->results + y, rows + bottom + size - 2,": "those rows are only prefetched",
    "kernel.c: const tile t = {s->lines + y, s->results + y, rows + bottom - size - 1,": "those rows are only prefetched",
    "kernel.c: cuts[] = {0, count > 2 ? end : x.width, x.width - end, x.width};": "the count is 1 or 3",
    "kernel.c: enum { LARGEST_COUNTED = 12 };": "sizes are odd",
    "kernel.c: enum { WIDE_BYTES = 1536 };": "a copied row has the same pixels",
    "sorting_networks.h: else sort2(v, 0, 2), sort2(v, 1, 2), sort2(v, 0, 1);": "the network still sorts",
    "sorting_networks.h: if (count == 5) sort2(v, 0, 3), sort2(v, 1, 4), sort2(v, 0, 2), sort2(v, 2, 3), sort2(v, 0, 1);": "the later comparisons still put the median in its place",
    "sorting_networks.h: if (count == 5) sort2(v, 0, 3), sort2(v, 1, 4), sort2(v, 1, 2), sort2(v, 1, 3), sort2(v, 0, 1);": "the later comparisons still put the median in its place",
    "sorting_networks.h: if (count == 5) sort2(v, 0, 3), sort2(v, 2, 4), sort2(v, 0, 2), sort2(v, 1, 3), sort2(v, 0, 1);": "the later comparisons still put the median in its place",
    "tiles.h: OW_UNROLLED(r, SHORT_WALK * OW_FLOATING) {": "it only prefetches",
} | {
    key: "only the sign of that argument counts"
    for key in [
        "histograms.h: const ow_counts window = ow_counts_add(upper, c.upper[x + size - 1], 2);",
        "histograms.h: for (int k = 0; k < count; k++) sum = ow_counts_add(sum, tallies[k], 2);",
        "histograms.h: lower = ow_counts_add(ow_counts_add(lower, tallies[k + size], 1), tallies[k], -2);",
        "histograms.h: lower = ow_counts_add(ow_counts_add(lower, tallies[k + size], 2), tallies[k], -1);",
        "histograms.h: upper = ow_counts_add(window, c.upper[x], -2);",
    ]
}
