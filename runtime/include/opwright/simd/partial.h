// Partial vectors through memory, for ISAs without masked loads of that element size.
#ifndef OPWRIGHT_SIMD_PARTIAL_H_
#define OPWRIGHT_SIMD_PARTIAL_H_

// Copies fewer bytes than a vector holds, in at most two moves that may overlap.
OW_INLINE void ow_copy_short(char *to, const char *from, int bytes) {
#pragma GCC unroll 8
  for (int piece = OW_VECTOR_BYTES / 2; piece > 0; piece /= 2) {
    if (bytes >= piece) {
      memcpy(to, from, piece);
      memcpy(to + bytes - piece, from + bytes - piece, piece);
      return;
    }
  }
}

static __attribute__((noinline, unused)) ow_vu8 ow_load_short(const void *p, int bytes) {
  ow_vu8 v = {0};
  ow_copy_short((char *)&v, p, bytes);
  return v;
}

static __attribute__((noinline, unused)) void ow_store_short(void *p, int bytes, ow_vu8 v) {
  ow_copy_short(p, (const char *)&v, bytes);
}

#endif
