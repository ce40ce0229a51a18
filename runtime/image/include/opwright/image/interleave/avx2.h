// AVX2, which AVX-512 uses too. The first segments hold the first half of a run, and the second
// ones the rest, so that no byte has to cross between segments.
#ifndef OPWRIGHT_IMAGE_INTERLEAVE_AVX2_H_
#define OPWRIGHT_IMAGE_INTERLEAVE_AVX2_H_

// Every mask below is a constant once `size` is one.
OW_INLINE ow_px ow_px_places(uint8_t size) { return ow_px_byte_numbers() % 16 / size; }

// In each segment, element k becomes element places[k].
OW_INLINE ow_px ow_px_arrange(ow_px v, ow_px places, uint8_t size) {
  return ow_px_lookup(v, places * size + ow_px_byte_numbers() % size);
}

// Each byte comes from a, b or c, as `which` is 0, 1 or 2 there.
OW_INLINE ow_px ow_px_choose(ow_px a, ow_px b, ow_px c, ow_px which) {
  const ow_px same = ow_px_byte_numbers();
  const ow_px of_two = __builtin_shuffle(a, b, same + ((ow_px)(which == 1) & 32));
  return __builtin_shuffle(of_two, c, same + ((ow_px)(which == 2) & 32));
}

OW_INLINE ow_px ow_px_load_apart(const char *p, int distance) {
  return (ow_px)_mm256_loadu2_m128i((const void *)(p + distance), (const void *)p);
}

// Three segments of pixels hold a channel at different places, since 3 divides no power of two.
// So two blends collect it, and one look-up sorts it. A segment's length, modulo 3, is its own
// inverse.
OW_INLINE ow_px ow_channel_of_three(ow_px a, ow_px b, ow_px c, uint8_t channel, uint8_t size) {
  const uint8_t length = 16 / size, inverse = length % 3;
  const ow_px places = ow_px_places(size), segments = (places * 2 + channel) * inverse % 3;
  return ow_px_arrange(ow_px_choose(a, b, c, segments), (places * 3 + channel) % length, size);
}

// The inverse of that look-up: 3 * 11 is 1 modulo every length.
OW_INLINE ow_px ow_spread_in_threes(ow_px v, uint8_t channel, uint8_t size) {
  return ow_px_arrange(v, (ow_px_places(size) - channel) * 11 % (uint8_t)(16 / size), size);
}

OW_INLINE ow_px ow_segment_of_three(ow_px a, ow_px b, ow_px c, int segment, uint8_t size) {
  return ow_px_choose(a, b, c, (ow_px_places(size) + (uint8_t)(segment * 16 / size)) % 3);
}

// A segment of four-channel pixels, as one 32-bit word for each channel.
OW_INLINE ow_px ow_words_of_four(const char *p, uint8_t size) {
  const uint8_t pixels = 4 / size;
  const ow_px v = ow_px_load_apart(p, 64), places = ow_px_places(size);
  return size == 4 ? v : ow_px_arrange(v, places % pixels * 4 + places / pixels, size);
}

OW_INLINE ow_channels ow_deinterleave(const void *pixels, int channels, int size) {
  const char *p = pixels;
  if (channels == 3) {
    const ow_px a = ow_px_load_apart(p, 48), b = ow_px_load_apart(p + 16, 48),
                c = ow_px_load_apart(p + 32, 48);
    return (ow_channels){{ow_channel_of_three(a, b, c, 0, size),
                          ow_channel_of_three(a, b, c, 1, size),
                          ow_channel_of_three(a, b, c, 2, size)}};
  }
  const __m256i a = (__m256i)ow_words_of_four(p, size), b = (__m256i)ow_words_of_four(p + 16, size),
                c = (__m256i)ow_words_of_four(p + 32, size),
                d = (__m256i)ow_words_of_four(p + 48, size);
  const __m256i ab01 = _mm256_unpacklo_epi32(a, b), ab23 = _mm256_unpackhi_epi32(a, b),
                cd01 = _mm256_unpacklo_epi32(c, d), cd23 = _mm256_unpackhi_epi32(c, d);
  return (ow_channels){
      {(ow_px)_mm256_unpacklo_epi64(ab01, cd01), (ow_px)_mm256_unpackhi_epi64(ab01, cd01),
       (ow_px)_mm256_unpacklo_epi64(ab23, cd23), (ow_px)_mm256_unpackhi_epi64(ab23, cd23)}};
}

// Segment `i` of `a`, then segment `j` of `b`.
#define OW_PX_SEGMENTS(a, i, b, j) \
  (ow_px) _mm256_permute2x128_si256((__m256i)(a), (__m256i)(b), (i) | (2 + (j)) << 4)

OW_INLINE void ow_interleave(void *pixels, ow_channels run, int channels, int size, bool streams) {
  char *p = pixels;
  if (channels == 3) {
    const ow_px r = ow_spread_in_threes(run.of[0], 0, size),
                g = ow_spread_in_threes(run.of[1], 1, size),
                b = ow_spread_in_threes(run.of[2], 2, size);
    const ow_px first = ow_segment_of_three(r, g, b, 0, size),
                second = ow_segment_of_three(r, g, b, 1, size),
                third = ow_segment_of_three(r, g, b, 2, size);
    ow_px_put(p, OW_PX_SEGMENTS(first, 0, second, 0), streams);
    ow_px_put(p + 32, OW_PX_SEGMENTS(third, 0, first, 1), streams);
    ow_px_put(p + 64, OW_PX_SEGMENTS(second, 1, third, 1), streams);
    return;
  }
  const ow_px even_low = ow_px_zip_low(run.of[0], run.of[2], size),
              even_high = ow_px_zip_high(run.of[0], run.of[2], size),
              odd_low = ow_px_zip_low(run.of[1], run.of[3], size),
              odd_high = ow_px_zip_high(run.of[1], run.of[3], size);
  const ow_px a = ow_px_zip_low(even_low, odd_low, size),
              b = ow_px_zip_high(even_low, odd_low, size),
              c = ow_px_zip_low(even_high, odd_high, size),
              d = ow_px_zip_high(even_high, odd_high, size);
  ow_px_put(p, OW_PX_SEGMENTS(a, 0, b, 0), streams);
  ow_px_put(p + 32, OW_PX_SEGMENTS(c, 0, d, 0), streams);
  ow_px_put(p + 64, OW_PX_SEGMENTS(a, 1, b, 1), streams);
  ow_px_put(p + 96, OW_PX_SEGMENTS(c, 1, d, 1), streams);
}

#endif
