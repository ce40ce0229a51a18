// One plane through one table. Each variant defines:
//
//   prepared_table, prepare_table(prepared, entries)
//   look_up(to, from, count, table)      for a count that is a multiple of BLOCK
#ifndef OPS_LUT_LOOK_UP_H_
#define OPS_LUT_LOOK_UP_H_

#include "ops/pointwise/planes.h"
#include "opwright/kernel.h"

enum { ENTRIES = 256 };

#if defined(OW_TARGET_AVX512)
// A permute picks from 64 words of 16 bits. One of bytes would need VBMI, which Skylake lacks.
enum { WORDS = OW_VECTOR_BYTES / 2 };

OW_KERNEL ow_vu16 where_bit(ow_vu16 index, int bit, ow_vu16 set, ow_vu16 clear) {
  const __mmask32 is_set = _mm512_test_epi16_mask((__m512i)index, _mm512_set1_epi16(1 << bit));
  return (ow_vu16)_mm512_mask_blend_epi16(is_set, (__m512i)clear, (__m512i)set);
}

// One of 128 words, by the low 7 bits of each index.
OW_KERNEL ow_vu16 pick_words(const ow_vu16 words[4], ow_vu16 index) {
  return where_bit(index, 6, __builtin_shuffle(words[2], words[3], index),
                   __builtin_shuffle(words[0], words[1], index));
}
#endif

#if defined(OW_TARGET_AVX512) && OW_FLOATING
// The low and the high halves of the entries are looked up apart, and then zipped.
typedef struct {
  ow_vu16 halves[2][ENTRIES / WORDS];
} prepared_table;

OW_KERNEL void prepare_table(prepared_table *table, const ow_t *entries) {
  ow_vu16 even, pair[2];
  OW_UNROLLED(k, WORDS) even[k] = 2 * k;
  for (int k = 0; k < ENTRIES / WORDS; k++) {
    memcpy(pair, entries + k * WORDS, sizeof pair);
    table->halves[0][k] = __builtin_shuffle(pair[0], pair[1], even);
    table->halves[1][k] = __builtin_shuffle(pair[0], pair[1], even + 1);
  }
}

OW_KERNEL __m512i pick_halves(const ow_vu16 *halves, ow_vu16 index) {
  return (__m512i)where_bit(index, 7, pick_words(halves + 4, index), pick_words(halves, index));
}

OW_KERNEL void look_up(ow_t *restrict to, const uint8_t *from, int64_t count,
                       const prepared_table *restrict table) {
  const ow_px_i32 for_zips = {0, 4, 1, 5, 2, 6, 3, 7};  // which work within segments
  for (int64_t at = 0; at < count; at += WORDS) {
    const ow_px_i32 bytes = __builtin_shuffle((ow_px_i32)ow_px_load(from + at), for_zips);
    const ow_vu16 index = (ow_vu16)_mm512_cvtepu8_epi16((__m256i)bytes);
    const __m512i low = pick_halves(table->halves[0], index);
    const __m512i high = pick_halves(table->halves[1], index);
    _mm512_storeu_si512(to + at, _mm512_unpacklo_epi16(low, high));
    _mm512_storeu_si512(to + at + WORDS / 2, _mm512_unpackhi_epi16(low, high));
  }
}

#elif defined(OW_TARGET_AVX512)
// Word k holds entries k and k + 128, so an element's top bit chooses between its bytes.
typedef struct {
  ow_vu16 pairs[ENTRIES / 2 / WORDS];
} prepared_table;

OW_KERNEL ow_vu16 load_as_words(const uint8_t *p) {
  return (ow_vu16)_mm512_cvtepu8_epi16((__m256i)ow_px_load(p));
}

OW_KERNEL void prepare_table(prepared_table *table, const ow_t *entries) {
  for (int k = 0; k < ENTRIES / 2 / WORDS; k++, entries += WORDS)
    table->pairs[k] = load_as_words(entries) | load_as_words(entries + ENTRIES / 2) << 8;
}

OW_KERNEL void look_up(ow_t *restrict to, const uint8_t *from, int64_t count,
                       const prepared_table *restrict table) {
  for (int64_t at = 0; at < count; at += OW_VECTOR_BYTES) {
    const __m512i bytes = _mm512_loadu_si512(from + at);
    const ow_vu16 even = pick_words(table->pairs, (ow_vu16)bytes);
    const ow_vu16 odd = pick_words(table->pairs, (ow_vu16)bytes >> 8);
    const ow_vu16 lower = (even & 0xff) | odd << 8, upper = even >> 8 | (odd & 0xff00);
    _mm512_storeu_si512(to + at, _mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes), (__m512i)lower,
                                                        (__m512i)upper));
  }
}

#elif defined(OW_TARGET_AVX2) && !OW_FLOATING
// A shuffle picks from 16 bytes, and gives zero for a negative index. So in each half of the table,
// segment k is stored as its XOR with the one before, and is shuffled by the index less 16 k: the
// XOR of them all is the entry.
enum { SEGMENTS = ENTRIES / 2 / OW_SEGMENT_BYTES };

typedef struct {
  ow_px steps[2][SEGMENTS];
} prepared_table;

OW_KERNEL void prepare_table(prepared_table *table, const ow_t *entries) {
  for (int half = 0; half < 2; half++) {
    ow_px before = {0};
    for (int k = 0; k < SEGMENTS; k++, entries += OW_SEGMENT_BYTES) {
      table->steps[half][k] = ow_px_repeat(entries) ^ before;
      before = ow_px_repeat(entries);
    }
  }
}

OW_KERNEL void look_up(ow_t *to, const uint8_t *from, int64_t count, const prepared_table *table) {
  for (int64_t at = 0; at < count; at += OW_PX_BYTES) {
    const ow_px bytes = ow_px_load(from + at);
    __m256i index = (__m256i)(bytes & 127), lower = {0}, upper = {0};
    OW_UNROLLED(k, SEGMENTS) {
      lower ^= _mm256_shuffle_epi8((__m256i)table->steps[0][k], index);
      upper ^= _mm256_shuffle_epi8((__m256i)table->steps[1][k], index);
      index = _mm256_subs_epi8(index, _mm256_set1_epi8(OW_SEGMENT_BYTES));
    }
    ow_px_store(to + at, (ow_px)_mm256_blendv_epi8(lower, upper, (__m256i)bytes));
  }
}

#else
typedef const ow_t *prepared_table;

OW_KERNEL void prepare_table(prepared_table *table, const ow_t *entries) { *table = entries; }

#if defined(OW_TARGET_NEON) && !OW_FLOATING
// A look-up picks from 64 bytes, and keeps the earlier result where the index is beyond them.
OW_KERNEL void look_up(ow_t *to, const uint8_t *from, int64_t count, const prepared_table *table) {
  uint8x16x4_t quarters[4];
  OW_UNROLLED(k, 4) quarters[k] = vld1q_u8_x4(*table + 64 * k);
  for (int64_t at = 0; at < count; at += OW_PX_BYTES) {
    const ow_px index = ow_px_load(from + at);
    ow_px found = vqtbl4q_u8(quarters[0], index);
    OW_UNROLLED(k, 3) found = vqtbx4q_u8(found, quarters[k + 1], index - (uint8_t)(64 * k + 64));
    ow_px_store(to + at, found);
  }
}
#else
// A gather is no faster than these loads, and on some processors much slower.
OW_KERNEL void look_up(ow_t *restrict to, const uint8_t *from, int64_t count,
                       const prepared_table *table) {
  const ow_t *entries = *table;
  for (int64_t at = 0; at < count; at += 8) OW_UNROLLED(k, 8) to[at + k] = entries[from[at + k]];
}
#endif
#endif

#endif
