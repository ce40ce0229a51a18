// One vector's worth of interleaved RGB pixels, loaded and stored without planes in between. Where
// permutes cross the whole vector, that takes hardly more of them than widening a plane does.
#ifndef OPS_POINTWISE_RGB_H_
#define OPS_POINTWISE_RGB_H_

// A constant vector, whose lane `k` is `value`.
#define LANE_BY_LANE(type, k, value)                                      \
  ({                                                                      \
    type lanes_ = {0};                                                    \
    OW_UNROLLED(k, sizeof lanes_ / sizeof lanes_[0]) lanes_[k] = (value); \
    lanes_;                                                               \
  })

// Three quarters of a vector.
#if defined(OW_TARGET_AVX512)
enum { TAKES_RGB = true };

OW_KERNEL integer load_most(const void *p) { return (integer)ow_load_lanes(p, 3 * LANES, 1); }
OW_KERNEL void store_most(void *p, integer v) { ow_store_lanes(p, 3 * LANES, 1, (ow_vu8)v); }
#elif defined(OW_TARGET_AVX2)
enum { TAKES_RGB = sizeof(ow_t) == 1 };

OW_KERNEL integer load_most(const void *p) {
  return (integer)_mm256_set_m128i(_mm_loadl_epi64((const __m128i *)p + 1), _mm_loadu_si128(p));
}

OW_KERNEL void store_most(void *p, integer v) {
  _mm_storeu_si128(p, _mm256_castsi256_si128((__m256i)v));
  _mm_storel_epi64((__m128i *)p + 1, _mm256_extracti128_si256((__m256i)v, 1));
}
#else
enum { TAKES_RGB = false };
#endif

#if OW_PX_BYTES == 32
// GCC would load it again for each channel, which costs twice as much if it is not aligned.
OW_KERNEL ow_vu8 load_once(const ow_t *p, int count) {
  ow_vu8 v = ow_load_lanes(p, count, sizeof *p);
  __asm__("" : "+v"(v));
  return v;
}

// Masked accesses do not start the processor's own prefetching, so loads and stores ask for it.
OW_KERNEL pixel load_rgb(const ow_t *p) {
  ow_read_ahead(p, 3 * LANES * sizeof *p);
  pixel given = {0};
  if (sizeof(ow_t) == 1) {
    // Bytes move within segments, so each segment is first given its own four pixels.
    const integer spread = __builtin_shuffle(load_most(p), LANE_BY_LANE(integer, k, k - k / 4));
    OW_UNROLLED(c, 3) {
      const ow_vu8 places = LANE_BY_LANE(ow_vu8, k, k % 4 ? OW_PX_ZERO : k / 4 % 4 * 3 + c);
      given.of[c] = to_real((integer)shuffle_segments((ow_vu8)spread, places));
    }
  } else if (sizeof(ow_t) == 2) {
    const ow_vu16 first = (ow_vu16)load_once(p, 2 * LANES),
                  rest = (ow_vu16)load_once(p + 2 * LANES, LANES);
    OW_UNROLLED(c, 3) {
      const ow_vu16 places = LANE_BY_LANE(ow_vu16, k, k % 2 ? 3 * LANES : k / 2 * 3 + c);
      given.of[c] = to_real((integer)__builtin_shuffle(first, rest, places));
    }
  } else {
    real thirds[3];
    OW_UNROLLED(k, 3) thirds[k] = (real)load_once(p + k * LANES, LANES);
    OW_UNROLLED(c, 3) {
      const integer lanes = LANE_BY_LANE(integer, k, k), places = 3 * lanes + c;
      given.of[c] = __builtin_shuffle(__builtin_shuffle(thirds[0], thirds[1], places), thirds[2],
                                      ow_select(places < 2 * LANES, lanes, places - LANES));
    }
  }
  return given;
}

// Where element `e` of the pixels is, in packs of red with green and of blue with itself.
OW_KERNEL int place_in_packs(int e) {
  return e / 12 * 8 + e / 3 % 4 + (e % 3 == 2 ? 2 * LANES : e % 3 * 4);
}

OW_KERNEL void store_rgb(ow_t *p, result_pixel v) {
  ow_read_ahead(p, 3 * LANES * sizeof *p);
  if (sizeof(ow_t) == 1) {
    const ow_vu8 packed = pack_u8((integer[]){v.of[0], v.of[1], v.of[2], v.of[2]});
    const ow_vu8 places = LANE_BY_LANE(ow_vu8, k, k % 16 % 3 * 4 + k % 16 / 3);
    const integer spread = (integer)shuffle_segments(packed, places);
    return store_most(p, __builtin_shuffle(spread, LANE_BY_LANE(integer, k, k + k / 3)));
  }
  if (sizeof(ow_t) == 2) {
    const ow_vu16 two = (ow_vu16)pack_u16(v.of[0], v.of[1]),
                  last = (ow_vu16)pack_u16(v.of[2], v.of[2]);
    OW_UNROLLED(part, 2) {
      const ow_vu16 places = LANE_BY_LANE(ow_vu16, k, place_in_packs(part * 2 * LANES + k));
      const ow_vu16 pixels = __builtin_shuffle(two, last, places);
      memcpy(p + part * 2 * LANES, &pixels, sizeof pixels >> part);
    }
    return;
  }
  OW_UNROLLED(part, 3) {
    const integer elements = LANE_BY_LANE(integer, k, part * LANES + k);
    const integer pixels = elements / 3, channels = elements % 3;
    const integer two = __builtin_shuffle(v.of[0], v.of[1], pixels + channels * LANES);
    const integer all =
        __builtin_shuffle(two, v.of[2], ow_select(channels == 2, pixels + LANES, elements % LANES));
    memcpy(p + part * LANES, &all, sizeof all);
  }
}
#else
// Only code that TAKES_RGB rules out names them.
#define load_rgb(p) ((pixel){0})
#define store_rgb(p, v) (void)(v)
#endif

#endif
