"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

EQUIVALENT = {
    "triples.h: (__m512i)__builtin_shuffle((ow_vi32)ow_load_bytes(from, TURNED_BYTES, 2), spread);": "AVX-512 masks bytes, whatever the element's size",
    "triples.h: const int64_t ahead = from.pitch * (bytes < 2048 ? 4 : 1) + bytes;": "it is the distance of a prefetch",
    "triples.h: for (int64_t at = bytes - TURNED_BYTES; at > 1; at -= TURNED_BYTES, row += TURNED_BYTES) {": "it is a multiple of 3",
    "triples.h: ow_store_bytes(to, TURNED_BYTES, 2, (ow_vu8)__builtin_shuffle(turned, joined));": "AVX-512 masks bytes, whatever the element's size",
}
