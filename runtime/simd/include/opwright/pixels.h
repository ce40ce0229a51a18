// Vectors for pixel work: interleaving, byte look-ups, multiply-adds of pairs and saturation.
//
// An ow_px is made of 16-byte segments, and bytes do not cross from one to another unless a
// function says so. A zip followed by a pack therefore restores the order on every ISA.
#ifndef OPWRIGHT_PIXELS_H_
#define OPWRIGHT_PIXELS_H_

#include "opwright/transpose.h"

// AVX-512 stays at 32 bytes: a transposed strip is as many rows as a vector has elements, and 64
// rows are more than most bands hold.
#if defined(OW_TARGET_AVX2) || defined(OW_TARGET_AVX512)
#define OW_PX_BYTES 32
#else
#define OW_PX_BYTES 16
#endif

enum { OW_SEGMENT_BYTES = 16, OW_PX_ZERO = 0x80 };

#define OW_PX(type) type __attribute__((vector_size(OW_PX_BYTES)))
typedef OW_PX(uint8_t) ow_px;
typedef OW_PX(int16_t) ow_px_i16;
typedef OW_PX(int32_t) ow_px_i32;
typedef OW_PX(double) ow_px_f64;

// At any alignment.
OW_INLINE ow_px ow_px_load(const void *p) {
  ow_px v;
  memcpy(&v, p, sizeof v);
  return v;
}

OW_INLINE void ow_px_store(void *p, ow_px v) { memcpy(p, &v, sizeof v); }

// Each file defines:
//
//   ow_px_repeat(p)                    the 16 bytes at `p`, in every segment
//   ow_px_load_rows(rows, step, at)    segment s comes from rows[s * step] + at
//   ow_px_store_rows(rows, step, at, v)  the inverse, first segment first
//   ow_px_lookup(v, index)             v[index] for indices below 16, and 0 for OW_PX_ZERO
//   ow_px_zip_low(a, b, size)          a0 b0 a1 b1 ..., for elements of 1, 2 or 4 bytes
//   ow_px_zip_high(a, b, size)         the same, of the upper halves
//   ow_px_dot_pairs(a, b)              a0 * b0 + a1 * b1, a2 * b2 + a3 * b3, ...
//   ow_px_dot_bytes(a, b)              the same for unsigned `a` and signed `b`; it must fit
//   ow_px_pack_u8(a, b)                `a`, then `b`, saturated to the type named
//   ow_px_pack_i16(a, b), ow_px_pack_u16(a, b)
//   ow_px_straighten(packed)           all that came from `a`, then all that came from `b`
//   ow_px_load_u16(p), ow_px_load_f32(p)         one element for each lane of ow_px_f64
//   ow_px_store_u16(p, v), ow_px_store_f32(p, v) the first truncates and saturates; |v| < 2^31
#if OW_PX_BYTES == 32
#include "opwright/pixels/avx2.h"
#elif defined(OW_TARGET_NEON)
#include "opwright/pixels/neon.h"
#else
#include "opwright/pixels/portable.h"
#endif

// Transposes, in each segment, the square of `size`-byte elements that 16 / size vectors hold.
OW_INLINE void ow_px_transpose(ow_px *v, int size) {
  if (size == 1) OW_TRANSPOSE(ow_px, v, 16);
  else if (size == 2) OW_TRANSPOSE(ow_px_i16, v, 8);
  else if (size == 4) OW_TRANSPOSE(ow_px_i32, v, 4);
  else OW_TRANSPOSE(ow_px_f64, v, 2);
}

#endif
