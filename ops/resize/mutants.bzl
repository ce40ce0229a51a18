"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

EQUIVALENT = {
    "halve.h: for (; i + 4 <= count; i += 4) {": "the next loop takes the elements that this one leaves",
    "halve.h: for (int k = 1; k < OW_PX_BYTES; k++) {": "byte 0 of each table is 0 already",
    "halve.h: h.pair_up[k] = at <= h.bytes ? from : OW_PX_ZERO;": "the further byte is not stored",
    "halve.h: if (BITS == 8) return (wide_vector)ow_px_dot_bytes((ow_px)pairs, 1 - (ow_px){0});": "1 - 0 is 1 + 0",
    "kernel.c: int64_t latest = -2;": "any row before the first will do",
    "linear.cuh: const auto quads = Quads<T>::of(out, is_interleaved(out), 4);": "how many rows a thread takes changes no pixel",
    "linear.h: else if (OW_FLOATING && x.channels == 5) stretch_vectors(rows, from, count, g, weights, 4);": "it only picks a loop with a constant count",
}
