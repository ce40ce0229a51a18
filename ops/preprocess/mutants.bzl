"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

EQUIVALENT = {
    "geometry.h: const int64_t *size = resize.items, shorter = height <= width ? height : width;": "the two are equal there",
    "kernel.c: const ow_sink sink = {ring_of_rows(band.end + band.begin, STRIP, bytes), normalise_row, &d};": "the further addresses of the ring are not used",
}
