// A quantised product's operands on the device, and the rounding of x.
#ifndef OPS_QUANTIZED_LINEAR_OPERANDS_CUH_
#define OPS_QUANTIZED_LINEAR_OPERANDS_CUH_

#include <cfloat>

constexpr int BLOCK = 32;

// The 32 signed bytes of a block. With weights of 4 bits, the even elements come first.
struct Block {
  uint4 halves[2];
};

template <class T>
struct Product {
  int64_t m, n, k, blocks, groups, group_blocks;
  const T *x;
  const uint8_t *weight;
  bool is_signed;
  const void *scales;
  ow_dtype scales_dtype;
  const T *bias;
  T *out;
  uint4 *rounded;  // x, as a Block for each row and block
  float *steps;    // the scale of each

  OW_DEVICE float scale(int64_t column, int64_t block) const {
    ow::take_digit(block, group_blocks);
    const int64_t at = column * groups + block;
    if (scales_dtype == ow_float16) return ow::widen(static_cast<const __half *>(scales)[at]);
    if (scales_dtype == ow_float32) return static_cast<const float *>(scales)[at];
    return ow::widen(static_cast<const __nv_bfloat16 *>(scales)[at]);
  }

  OW_DEVICE Block x_block(int64_t row, int64_t block) const {
    const uint4 *at = rounded + 2 * (row * blocks + block);
    return {{at[0], at[1]}};
  }

  OW_DEVICE void store(int64_t row, int64_t column, float sum) const {
    out[row * n + column] = ow::narrow<T>(bias ? sum + ow::widen(bias[column]) : sum);
  }
};

// Up to 16 bytes, in one access if they are whole and aligned.
OW_DEVICE uint4 load_bytes(const uint8_t *from, int64_t count) {
  if (count >= 16 && reinterpret_cast<uintptr_t>(from) % 16 == 0)
    return *reinterpret_cast<const uint4 *>(from);
  unsigned words[4] = {};
#pragma unroll
  for (int k = 0; k < 16; k++) {
    if (k < count) words[k / 4] |= unsigned(from[k]) << k % 4 * 8;
  }
  return {words[0], words[1], words[2], words[3]};
}

template <class F>
OW_DEVICE uint4 each_word(uint4 v, F f) {
  return {f(v.x), f(v.y), f(v.z), f(v.w)};
}

// A 4-bit weight moves to the top of its byte, where it has its sign and is 16 times as large.
template <int BITS>
constexpr int GAIN = BITS == 4 ? 16 : 1;

template <int BITS, class T>
OW_DEVICE Block weight_block(const Product<T> &p, int64_t column, int64_t block) {
  const unsigned flip = p.is_signed ? 0 : 0x80808080;
  if constexpr (BITS == 4) {
    const uint4 bytes = load_bytes(p.weight + (column * p.blocks + block) * 16, 16);
    return {{each_word(bytes, [=](unsigned w) { return (w << 4 & 0xf0f0f0f0) ^ flip; }),
             each_word(bytes, [=](unsigned w) { return (w & 0xf0f0f0f0) ^ flip; })}};
  } else {
    const uint8_t *from = p.weight + column * p.k + block * BLOCK;
    const int64_t left = p.k - block * BLOCK;
    const auto flipped = [=](unsigned w) { return w ^ flip; };
    return {{each_word(load_bytes(from, left), flipped),
             each_word(load_bytes(from + 16, left - 16), flipped)}};
  }
}

// A warp rounds a block, as the CPU does.
template <class T, int BITS>
__global__ void round_blocks(const __grid_constant__ Product<T> p) {
  OW_GRID_STRIDE(i, p.m * p.blocks * BLOCK) {
    int64_t row = i;
    const int64_t at = ow::take_digit(row, p.blocks * BLOCK);
    const int lane = threadIdx.x % BLOCK;
    const float x = at < p.k ? ow::widen(p.x[row * p.k + at]) : 0;
    const float step = ow::warp_reduce(x == x ? fabsf(x) : INFINITY, ow::Max()) / 127;
    const bool is_usual = step >= FLT_MIN && step < INFINITY;
    const int place = BITS == 4 ? lane % 2 * 16 + lane / 2 : lane;
    reinterpret_cast<int8_t *>(p.rounded)[i - lane + place] = is_usual ? int(rintf(x / step)) : 0;
    if (lane == 0) p.steps[i / BLOCK] = is_usual ? step : step < FLT_MIN ? 0 : NAN;
  }
}

#endif
