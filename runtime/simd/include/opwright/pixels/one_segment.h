// What the ISAs with 16-byte vectors share.
#ifndef OPWRIGHT_PIXELS_ONE_SEGMENT_H_
#define OPWRIGHT_PIXELS_ONE_SEGMENT_H_

OW_INLINE ow_px ow_px_repeat(const void *p) { return ow_px_load(p); }
OW_INLINE ow_px ow_px_straighten(ow_px packed) { return packed; }

OW_INLINE ow_px ow_px_load_rows(char *const *rows, int step, int64_t at) {
  return ow_px_load(rows[0] + at);
}

OW_INLINE void ow_px_store_rows(char *const *rows, int step, int64_t at, ow_px v) {
  ow_px_store(rows[0] + at, v);
}

// `half` is 0 for the lower halves, and 1 for the upper.
OW_INLINE ow_px ow_px_zip(ow_px a, ow_px b, int size, int half) {
  const ow_px bytes = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
  const ow_px_i16 shorts = {0, 8, 1, 9, 2, 10, 3, 11};
  const ow_px_i32 words = {0, 4, 1, 5};
  if (size == 1) return __builtin_shuffle(a, b, bytes + (uint8_t)(half * 8));
  if (size == 2)
    return (ow_px)__builtin_shuffle((ow_px_i16)a, (ow_px_i16)b, shorts + (int16_t)(half * 4));
  return (ow_px)__builtin_shuffle((ow_px_i32)a, (ow_px_i32)b, words + half * 2);
}

OW_INLINE ow_px ow_px_zip_low(ow_px a, ow_px b, int size) { return ow_px_zip(a, b, size, 0); }
OW_INLINE ow_px ow_px_zip_high(ow_px a, ow_px b, int size) { return ow_px_zip(a, b, size, 1); }

OW_INLINE ow_px_i16 ow_px_dot_bytes(ow_px a, ow_px b) {
  typedef OW_PX(uint16_t) unsigned_pairs;
  const ow_px_i16 even = (ow_px_i16)a & 0xff, odd = (ow_px_i16)((unsigned_pairs)a >> 8);
  return even * ((ow_px_i16)b << 8 >> 8) + odd * ((ow_px_i16)b >> 8);
}

OW_INLINE ow_px_f64 ow_px_load_u16(const void *p) {
  const uint16_t *from = p;
  return (ow_px_f64){from[0], from[1]};
}

OW_INLINE ow_px_f64 ow_px_load_f32(const void *p) {
  const float *from = p;
  return (ow_px_f64){from[0], from[1]};
}

OW_INLINE void ow_px_store_u16(void *p, ow_px_f64 v) {
  uint16_t *to = p;
  for (int k = 0; k < 2; k++) {
    int32_t whole = (int32_t)v[k];
    to[k] = whole < 0 ? 0 : whole > UINT16_MAX ? UINT16_MAX : whole;
  }
}

OW_INLINE void ow_px_store_f32(void *p, ow_px_f64 v) {
  float *to = p;
  for (int k = 0; k < 2; k++) to[k] = (float)v[k];
}

#endif
