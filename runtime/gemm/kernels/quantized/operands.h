// Reads and writes a quantised product's floats, and rounds x.
#ifndef OPWRIGHT_GEMM_QUANTIZED_OPERANDS_H_
#define OPWRIGHT_GEMM_QUANTIZED_OPERANDS_H_

#include <float.h>

#include "dot.h"
#include "sizes.h"

enum { LANES = OW_LANES_F32, BLOCK_VECTORS = BLOCK / LANES };

OW_INLINE ow_vi32 lane_numbers(void) {
  ow_vi32 numbers;
  OW_UNROLLED(k, LANES) numbers[k] = k;
  return numbers;
}

OW_INLINE int lanes_left(int64_t count) { return count < LANES ? count : LANES; }

OW_INLINE int64_t bytes_of_float(ow_dtype dtype) { return dtype == ow_float32 ? 4 : 2; }

OW_INLINE ow_vf32 load_floats(const ow_matrix *x, int64_t row, int64_t column, int count) {
  const int64_t at = row * x->row + column;
  if (x->dtype == ow_float32) return ow_load_f32((const float *)x->data + at, count);
  const ow_vhalf halves = ow_load_half((const uint16_t *)x->data + at, count);
  return x->dtype == ow_float16 ? ow_widen_f16(halves) : ow_widen_bf16(halves);
}

OW_INLINE ow_vf32 load_bias(const ow_quantized_layer *layer, int64_t column, int count) {
  // Adding zero makes the sign of a zero sum the same, however many padding lanes were in it.
  return layer->bias.data ? load_floats(&layer->bias, 0, column, count) + 0.0f : (ow_vf32){0};
}

OW_INLINE void store_floats(const ow_matrix *y, int64_t row, int64_t column, int count, ow_vf32 v) {
  const int64_t at = row * y->row + column;
  if (y->dtype == ow_float32) return ow_store_f32((float *)y->data + at, count, v);
  const ow_vhalf halves = y->dtype == ow_float16 ? ow_narrow_f16(v) : ow_narrow_bf16(v);
  ow_store_half((uint16_t *)y->data + at, count, halves);
}

// Where the scales of a vector's worth of blocks are, in any row.
typedef struct {
  int64_t first;
  int count;
  bool is_spread;  // a group has several blocks, and `order` says which lane each block takes
  ow_vi32 order;
} scale_window;

OW_INLINE scale_window window_at(const ow_quantized_layer *layer, int64_t blocks, int64_t block) {
  if (layer->groups == blocks) return (scale_window){block, lanes_left(blocks - block)};
  const int64_t length = ow_ceil_div(blocks, layer->groups), first = block / length;
  // The half keeps each quotient clear of the integers.
  const ow_vf32 within = __builtin_convertvector(lane_numbers(), ow_vf32) + 0.5f;
  const ow_vf32 groups = (within + (float)(block - first * length)) / (float)length;
  return (scale_window){first, lanes_left(layer->groups - first), true,
                        __builtin_convertvector(groups, ow_vi32)};
}

OW_INLINE ow_vf32 spread(scale_window window, ow_vf32 scales) {
  return window.is_spread ? __builtin_shuffle(scales, window.order) : scales;
}

OW_INLINE ow_vf32 load_scales(const ow_quantized_layer *layer, int64_t row, scale_window window) {
  return spread(window, load_floats(&layer->scales, row, window.first, window.count));
}

OW_INLINE int64_t row_bytes(method how, int64_t k) {
  return how.bits == 4 ? blocks_in(k) * BLOCK / 2 : k;
}

OW_INLINE ow_vi32 larger(ow_vi32 a, ow_vi32 b) {
#ifdef X86
  return (ow_vi32)X86(max_epi32)((x86_vector)a, (x86_vector)b);
#else
  return ow_select(a > b, a, b);
#endif
}

// The elements, which are within int8, in the order of a rounded_block.
OW_INLINE void narrow_block(method how, const ow_vi32 *wide, int8_t *values) {
#ifdef X86
#ifdef OW_TARGET_AVX512
  __m256i bytes = _mm256_set_m128i(_mm512_cvtepi32_epi8((__m512i)wide[1]),
                                   _mm512_cvtepi32_epi8((__m512i)wide[0]));
#else
  __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32((__m256i)wide[0], (__m256i)wide[1]),
                                     _mm256_packs_epi32((__m256i)wide[2], (__m256i)wide[3]));
  bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
#endif
  if (how.bits == 4) {
    const __m128i apart = _mm_setr_epi8(0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15);
    bytes = _mm256_shuffle_epi8(bytes, _mm256_set_m128i(apart, apart));
    bytes = _mm256_permute4x64_epi64(bytes, _MM_SHUFFLE(3, 1, 2, 0));
  }
  memcpy(values, &bytes, BLOCK);
#else
  // Each round keeps the even lanes of two vectors, at half their width.
  const ow_vi16 even_words = {0, 2, 4, 6, 8, 10, 12, 14};
  const ow_vi8 even = {0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30};
  ow_vi8 words[4], bytes[2];
  OW_UNROLLED(v, 4) {
    words[v] =
        (ow_vi8)__builtin_shuffle((ow_vi16)wide[2 * v], (ow_vi16)wide[2 * v + 1], even_words);
  }
  OW_UNROLLED(v, 2) bytes[v] = __builtin_shuffle(words[2 * v], words[2 * v + 1], even);
  const ow_vi8 apart[2] = {__builtin_shuffle(bytes[0], bytes[1], even),
                           __builtin_shuffle(bytes[0], bytes[1], even + 1)};
  memcpy(values, how.bits == 4 ? apart : bytes, BLOCK);
#endif
}

// The scale is the block's largest magnitude over 127, and each element is its quotient by that,
// rounded to the nearest integer. A scale that is subnormal becomes 0, and one that is infinite
// NaN.
OW_INLINE void round_block(method how, const ow_quantized_product *p, int64_t row, int64_t block,
                           rounded_block *to) {
  const int64_t first = block * BLOCK, left = p->k - first;
  ow_vf32 x[BLOCK_VECTORS];
  if (left >= BLOCK) {
    OW_UNROLLED(v, BLOCK_VECTORS) x[v] = load_floats(&p->x, row, first + v * LANES, LANES);
  } else {
    ow_vf32 tail[BLOCK_VECTORS] = {0};
    for (int at = 0; at < left; at += LANES)
      tail[at / LANES] = load_floats(&p->x, row, first + at, lanes_left(left - at));
    OW_UNROLLED(v, BLOCK_VECTORS) x[v] = tail[v];
  }
  // As integers, magnitudes keep their order and NaN is the largest.
  ow_vi32 peak = (ow_vi32)x[0] & INT32_MAX;
  OW_UNROLLED(v, BLOCK_VECTORS - 1) peak = larger(peak, (ow_vi32)x[v + 1] & INT32_MAX);
  OW_UNROLLED(k, __builtin_ctz(LANES)) {
    peak = larger(peak, __builtin_shuffle(peak, lane_numbers() ^ (1 << k)));
  }
  const float scale = ((ow_vf32)peak)[0] / 127;
  if (!(scale >= FLT_MIN && scale <= FLT_MAX)) {
    *to = (rounded_block){.scale = scale < FLT_MIN ? 0 : NAN};
    return;
  }
  const ow_vf32 rounder = ow_splat_f32(0x1.8p23f);  // its last bit is worth 1
  ow_vi32 wide[BLOCK_VECTORS], sum = {0};
  OW_UNROLLED(v, BLOCK_VECTORS) {
    sum += wide[v] = (ow_vi32)(x[v] / scale + rounder) - (ow_vi32)rounder;
  }
  OW_UNROLLED(k, __builtin_ctz(LANES)) sum += __builtin_shuffle(sum, lane_numbers() ^ (1 << k));
  narrow_block(how, wide, to->values);
  to->scale = scale;
  to->correction = -offset_of(how) * sum[0];
}

// The layer that has `*piece`, when each is cut into pieces of `width` columns and all are counted
// in turn. `*piece` becomes its number within that layer.
OW_INLINE const ow_quantized_layer *layer_of(const ow_quantized_product *p, int width,
                                             int64_t *piece) {
  const ow_quantized_layer *layer = p->layers;
  while (*piece >= ow_ceil_div(layer->n, width)) *piece -= ow_ceil_div(layer++->n, width);
  return layer;
}

OW_INLINE int64_t count_pieces(const ow_quantized_product *p, int width) {
  int64_t count = 0;
  for (int k = 0; k < p->count; k++) count += ow_ceil_div(p->layers[k].n, width);
  return count;
}

#endif
