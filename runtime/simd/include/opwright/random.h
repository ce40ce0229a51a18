// The numbers of philox.h, a vector at a time. Each 16 bytes of a vector hold one block.
#ifndef OPWRIGHT_RANDOM_H_
#define OPWRIGHT_RANDOM_H_

#include "opwright/elements.h"
#include "opwright/philox.h"

// The whole products of the even lanes.
OW_INLINE ow_vu32 ow_multiply_even(ow_vu32 a, ow_vu32 b) {
#if defined(OW_TARGET_AVX512)
  return (ow_vu32)_mm512_mul_epu32((__m512i)a, (__m512i)b);
#elif defined(OW_TARGET_AVX2)
  return (ow_vu32)_mm256_mul_epu32((__m256i)a, (__m256i)b);
#else
  return (ow_vu32)(((ow_vu64)a & UINT32_MAX) * ((ow_vu64)b & UINT32_MAX));
#endif
}

// `first` in the first word of each block, and `third` in the third.
OW_INLINE ow_vu32 ow_in_each_block(uint32_t first, uint32_t third) {
  ow_vu64 words;
  OW_UNROLLED(k, OW_LANES_F64) words[k] = k % 2 ? third : first;
  return (ow_vu32)words;
}

// The blocks from the one that holds `at`.
OW_INLINE ow_vu32 ow_philox_blocks(ow_random at) {
  ow_vu32 reversed;
  ow_vu64 blocks;
  OW_UNROLLED(k, OW_LANES_F32) reversed[k] = k ^ 3;
  OW_UNROLLED(k, OW_LANES_F64) blocks[k] = k / 2;
  const ow_vi64 is_first_half = (ow_vi64)ow_in_each_block(1, 0) != 0;
  ow_vu32 words = (ow_vu32)ow_select(is_first_half, blocks + at.index / 4, at.draw + (ow_vu64){0});
  const ow_vu32 key = ow_in_each_block(at.seed, at.seed >> 32);
  OW_UNROLLED(round, OW_PHILOX_ROUNDS) {
    const ow_vu32 products =
        ow_multiply_even(words, ow_in_each_block(OW_PHILOX_FACTOR_0, OW_PHILOX_FACTOR_1));
    words = __builtin_shuffle(products, reversed) ^ (ow_vu32)((ow_vu64)words >> 32) ^
            (key + ow_in_each_block(round * OW_PHILOX_STEP_0, round * OW_PHILOX_STEP_1));
  }
  return words;
}

OW_OUTLINE ow_vu32 ow_philox_across_blocks(uint64_t seed, uint64_t index, uint32_t draw) {
  ow_vu32 both[2];
  for (int k = 0; k < 2; k++)
    both[k] = ow_philox_blocks((ow_random){seed, index + k * OW_LANES_F32, draw});
  return (ow_vu32)ow_load_lanes((uint32_t *)both + index % 4, OW_LANES_F32, 4);
}

#if OW_FLOATING
// ow_random_uniform, for OW_LANES elements in a row.
OW_INLINE ow_vec ow_uniform(ow_random at) {
  const ow_vu32 bits = __builtin_expect(at.index % 4, 0)
                           ? ow_philox_across_blocks(at.seed, at.index, at.draw)
                           : ow_philox_blocks(at);
  int32_t __attribute__((vector_size(4 * OW_LANES))) top;
  memcpy(&top, (ow_vu32[]){bits >> 8}, sizeof top);
  return __builtin_convertvector(top, ow_vec) * 0x1p-24f;
}

// In a loop over the row that starts at `row`.
OW_INLINE ow_vec ow_uniform_at(ow_random row, ow_index i) {
  return ow_uniform(ow_skip(row, i.offset));
}
#endif

#endif
