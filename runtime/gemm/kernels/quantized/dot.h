// Exact sums of products of bytes: each lane of 32 bits takes four at a time.
//
// VNNI and Arm's SDOT do that in one instruction. They are not part of our instruction sets, since
// no other kernel would gain from being compiled again, so they are asked for when a product
// starts.
#ifndef OPWRIGHT_GEMM_QUANTIZED_DOT_H_
#define OPWRIGHT_GEMM_QUANTIZED_DOT_H_

#include "opwright/simd.h"
#include "opwright/tensor.h"

#if defined(OW_TARGET_NEON) && defined(__linux__)
#include <sys/auxv.h>
#endif

#if defined(OW_TARGET_AVX512)
#define X86(name) _mm512_##name
typedef __m512i x86_vector;
#elif defined(OW_TARGET_AVX2)
#define X86(name) _mm256_##name
typedef __m256i x86_vector;
#endif

// Both are constants wherever a function takes them.
typedef struct {
  int bits;
  bool has_dot;
} method;

// OW_WITHOUT_DOT lets a test run what older processors do.
OW_INLINE bool has_dot_instruction(void) {
#if defined(OW_WITHOUT_DOT)
  return false;
#elif defined(OW_TARGET_AVX512)
  return __builtin_cpu_supports("avx512vnni");
#elif defined(OW_TARGET_NEON) && defined(__ARM_FEATURE_DOTPROD)
  return true;
#elif defined(OW_TARGET_NEON) && defined(__linux__)
  return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
  return false;
#endif
}

// What is added to each weight before it is multiplied. x86 wants one factor without a sign.
OW_INLINE int offset_of(method how) {
#ifdef X86
  if (how.bits == 8 && how.has_dot) return 128;
#endif
  return how.bits == 4 ? 8 : 0;
}

// What turns the stored bytes into those, by exclusive or.
OW_INLINE ow_vu8 flip_of(method how, ow_dtype stored) {
  const uint8_t signs = how.bits == 4 ? 0x88 : 0x80;
  return (ow_vu8){0} + (uint8_t)((stored == ow_uint8) == (offset_of(how) != 0) ? 0 : signs);
}

// The sums of two neighbouring products. No element of x is -128, so they fit.
OW_INLINE ow_vi16 pair_sums(method how, ow_vu8 w, ow_vi8 x) {
#ifdef X86
  x86_vector left = (x86_vector)w, right = (x86_vector)x;
  if (how.bits == 8) {  // the weight's sign moves to x
#ifdef OW_TARGET_AVX512
    right = _mm512_mask_sub_epi8(right, _mm512_movepi8_mask(left), (x86_vector){0}, right);
#else
    right = _mm256_sign_epi8(right, left);
#endif
    left = X86(abs_epi8)(left);
  }
  return (ow_vi16)X86(maddubs_epi16)(left, right);
#else
  const ow_vi16 even_w = (ow_vi16)((ow_vu16)w << 8) >> 8, even_x = (ow_vi16)((ow_vu16)x << 8) >> 8;
  return even_w * even_x + ((ow_vi16)w >> 8) * ((ow_vi16)x >> 8);
#endif
}

OW_INLINE ow_vi32 widened_sums(ow_vi16 pairs) {
#if defined(X86)
  return (ow_vi32)X86(madd_epi16)((x86_vector)pairs, X86(set1_epi16)(1));
#elif defined(OW_TARGET_NEON)
  return vpaddlq_s16(pairs);
#else
  return ((ow_vi32)((ow_vu32)pairs << 16) >> 16) + ((ow_vi32)pairs >> 16);
#endif
}

// A block's 16 products of 15 and 127 fit in 16 bits, so 4-bit sums are widened only at its end.
OW_INLINE bool sums_in_halves(method how) { return how.bits == 4 && !how.has_dot; }

OW_INLINE ow_vi32 start_sum(method how, ow_vi32 correction) {
  return sums_in_halves(how) ? (ow_vi32){0} : correction;
}

OW_INLINE ow_vi32 add_products(method how, ow_vi32 sum, ow_vu8 w, ow_vi8 x) {
  if (how.has_dot) {
#if defined(OW_TARGET_AVX512)
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(w), "v"(x));
#elif defined(OW_TARGET_NEON)
    __asm__(".arch armv8.2-a+dotprod\nsdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(w), "w"(x));
#endif
    return sum;
  }
  const ow_vi16 pairs = pair_sums(how, w, x);
  sum = sums_in_halves(how) ? (ow_vi32)((ow_vi16)sum + pairs) : sum + widened_sums(pairs);
#ifdef X86
  __asm__("" : "+v"(sum));  // or the compiler makes all the products first, and spills them
#endif
  return sum;
}

OW_INLINE ow_vf32 finish_sum(method how, ow_vi32 sum, ow_vi32 correction) {
  if (sums_in_halves(how)) sum = widened_sums((ow_vi16)sum) + correction;
  return __builtin_convertvector(sum, ow_vf32);
}

// The 4-bit weights of stored bytes. Both halves of `flip` are alike.
OW_INLINE ow_vu8 low_halves(ow_vu8 bytes, ow_vu8 flip) {
#ifdef OW_TARGET_AVX512
  enum { A = 0xf0, B = 0xcc, C = 0xaa };  // the columns of a truth table
  return (ow_vu8)_mm512_ternarylogic_epi32((__m512i)bytes, (__m512i)flip, _mm512_set1_epi8(15),
                                           (A ^ B) & C);
#else
  return (bytes ^ flip) & 15;
#endif
}

OW_INLINE ow_vu8 high_halves(ow_vu8 bytes, ow_vu8 flip) {
#ifdef OW_TARGET_AVX512
  return low_halves((ow_vu8)((ow_vu16)bytes >> 4), flip);
#else
  return (ow_vu8)((ow_vu16)(bytes ^ flip) >> 4) & 15;
#endif
}

#endif
