// Partial vectors through memory, for ISAs without masked loads of that element size.
#ifndef OPWRIGHT_SIMD_PARTIAL_H_
#define OPWRIGHT_SIMD_PARTIAL_H_

// Copies fewer bytes than a vector holds, a piece for each bit of their number.
OW_INLINE void ow_copy_short(char *to, const char *from, int bytes) {
#pragma GCC unroll 8
  for (int bit = __builtin_ctz(OW_VECTOR_BYTES) - 1; bit >= 0; bit--) {
    if (bytes >> bit & 1) memcpy(to, from, 1 << bit), to += 1 << bit, from += 1 << bit;
  }
}

OW_OUTLINE ow_vu8 ow_load_short(const void *p, int bytes) {
  ow_vu8 v = {0};
  ow_copy_short((char *)&v, p, bytes);
  return v;
}

OW_OUTLINE void ow_store_short(void *p, int bytes, ow_vu8 v) {
  ow_copy_short(p, (const char *)&v, bytes);
}

#endif
