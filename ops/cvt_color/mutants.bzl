"""The mutants that no case can catch, each with the reason. See docs/mutants.md."""

visibility("private")

EQUIVALENT = {
    "hsv.h: const real below = ow_select(rounded >= turned, rounded - 1, rounded);": "the colours of two sectors agree where they meet",
    "hsv.h: const real reciprocal = rough_quotient(numerator, divisor - 0x1p-30f) + 3072 - 3072;": "the term only keeps a divisor of 0 from being one",
    "hsv.h: p.of[2] - zero_if_finite(p));": "the term is 0 or NaN",
    "hsv.h: p.of[3] + zero_if_finite(p));": "the term is 0 or NaN",
    "hsv.h: return int_pixel_of(truncated(shade.of[0] * 256), truncated(shade.of[1] * 255),": "a level times 256 / 255 truncates to that level, or saturates",
    "hsv.h: return real_pixel_of(h + zero, range / (greater(v, -v) + FLT_EPSILON) + zero, v - zero);": "`zero` is 0 or NaN",
    "hsv.h: return real_pixel_of(h + zero, range / (greater(v, -v) + FLT_EPSILON) - zero, v + zero);": "`zero` is 0 or NaN",
    "hsv.h: return real_pixel_of(h - zero, range / (greater(v, -v) + FLT_EPSILON) + zero, v + zero);": "`zero` is 0 or NaN",
    "kernel.c: return int_pixel_of(fixed_gray(p), p.of[1], p.of[3]);": "only the first channel is kept",
    "kernel.c: return int_pixel_of(fixed_gray(p), p.of[2], p.of[2]);": "only the first channel is kept",
    "lanes.cuh: OW_KERNEL real greater(real a, real b) { return a >= b ? a : b; }": "the two are equal there",
    "lanes.h: OW_KERNEL real splat(float x) { return x + (real){0}; }": "it is never given -0",
    "nv12.h: const int sevens = (weight + 65) >> 7;": "no weight is at that tie",
    "nv12.h: image.channels = channels, image.planar &= channels > 2;": "one channel lies alike in both layouts",
    "nv12.h: image.channels = channels, image.planar &= channels >= 1;": "one channel lies alike in both layouts",
    "swap_red_blue.h: const ow_px is_ahead = (ow_px)(source >= OW_SEGMENT_BYTES), none = (ow_px){1} + OW_PX_ZERO;": "either value selects no byte",
    "uint8.h: ow_channels given = widened((ow_channels){{{1}, range, v}}, 1, upper);": "the first channel is not read",
}
