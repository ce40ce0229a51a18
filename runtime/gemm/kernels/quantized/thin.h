// A quantised product with few rows, as in decoding. It streams the weights once, where they lie.
//
// Each 4 bytes of a weight row give an integer sum. Those are scaled and added in 16 chains, taken
// in turn, and the chains are added by halves. Narrower ISAs hold the chains in several vectors.
#ifndef OPWRIGHT_GEMM_QUANTIZED_THIN_H_
#define OPWRIGHT_GEMM_QUANTIZED_THIN_H_

#include "operands.h"
#include "opwright/transpose.h"

#ifndef T_TOGETHER
#define T_TOGETHER (LANES == 16 ? 4 : 2)
#endif
#ifndef T_S
#define T_S 2
#endif
#ifndef T_AHEAD
#define T_AHEAD 4096
#endif
enum {
  PARTS = MOST_LANES / LANES,
  TOGETHER = OW_IS_BASELINE ? 1 : T_TOGETHER,  // weight rows that share the loads of x
  AHEAD_BYTES = T_AHEAD,                            // how far the prefetches run ahead, at least
  THIN_GRAIN_BYTES = 16 << 10,
};

// A row of x, laid out to meet vectors of weights. With 4 bits, values[1] has the odd elements.
typedef struct {
  ow_vi8 *values[2];
  ow_vi32 *corrections;
  ow_vf32 *scales;
} thin_row;

typedef struct {
  const ow_quantized_product *p;
  thin_row rows[THIN_ROWS];
} thin_job;

OW_INLINE thin_row round_thin_row(method how, const ow_quantized_product *p, int64_t row) {
  const int64_t blocks = blocks_in(p->k), padded = ow_round_up(blocks, LANES);
  const int planes = 8 / how.bits, length = BLOCK / planes;
  int8_t *values = ow_scratch(int8_t, padded * BLOCK);
  float *scales = ow_scratch(float, padded);
  for (int64_t b = 0; b < padded; b++) {
    rounded_block block = {0};
    if (b < blocks) round_block(how, p, row, b, &block);
    OW_UNROLLED(h, planes) {
      memcpy(values + (h * padded + b) * length, block.values + h * length, length);
    }
    scales[b] = block.scale;
  }
  const int64_t vectors = padded * length / OW_VECTOR_BYTES;
  const thin_row x = {{(ow_vi8 *)values, (ow_vi8 *)values + vectors},
                      ow_scratch(ow_vi32, vectors),
                      (ow_vf32 *)scales};
  const ow_vu8 offsets = (ow_vu8){0} + (uint8_t)offset_of(how);
  for (int64_t v = 0; v < vectors; v++) {
    ow_vi32 sum = {0};
    OW_UNROLLED(h, planes) sum = add_products(how, sum, offsets, x.values[h][v]);
    x.corrections[v] = -(sums_in_halves(how) ? widened_sums((ow_vi16)sum) : sum);
  }
  return x;
}

// scales[window][row] becomes the products of x's scales and those of the rows from `column` on.
OW_INLINE void join_scales(const ow_quantized_layer *layer, ow_dtype dtype, int64_t blocks,
                           const thin_row *x, int64_t column, ow_vf32 *scales) {
  ow_quantized_layer own = *layer;
  own.scales.dtype = dtype;
  const int count = lanes_left(own.n - column);
  for (int64_t block = 0; block < blocks; block += LANES, scales += LANES) {
    const scale_window window = window_at(&own, blocks, block);
    const ow_vf32 factors = x->scales[block / LANES];
    // A whole vector may reach into the next rows, and the lanes beyond this one are then cleared.
    const bool has_room = (own.n - column - LANES) * own.scales.row >= LANES;
    if (has_room && !window.is_spread) {
      const ow_vi32 is_own = lane_numbers() < window.count;
      OW_UNROLLED(r, LANES) {
        const ow_vf32 loaded = load_floats(&own.scales, column + r, block, LANES);
        scales[r] = (ow_vf32)((ow_vi32)loaded & is_own) * factors;
      }
    } else {
      for (int r = 0; r < LANES; r++)
        scales[r] = r < count ? load_scales(&own, column + r, window) * factors : (ow_vf32){0};
    }
  }
}

// The chains of TOGETHER weight rows, each added down to one vector. It reads whole vectors, and x
// is zero where those reach beyond a row.
OW_INLINE void sum_rows(method how, const uint8_t *weights, int64_t pitch, int64_t ahead,
                        ow_vu8 flip, const thin_row *x, int64_t vectors, const ow_vf32 *scales,
                        ow_vf32 *sums) {
  ow_vf32 totals[TOGETHER][PARTS];
  OW_UNROLLED(r, TOGETHER) OW_UNROLLED(part, PARTS) totals[r][part] = (ow_vf32){0};
  // A vector of scales serves `bits` vectors of weights.
  for (int64_t v = 0; v < vectors; scales += LANES) {
    OW_UNROLLED(step, how.bits) {
      if (v == vectors) break;
      const ow_vi32 lanes = (lane_numbers() + step * LANES) / how.bits;
      const ow_vi32 correction = offset_of(how) ? x->corrections[v] : (ow_vi32){0};
      OW_UNROLLED(r, TOGETHER) {
        const uint8_t *from = weights + r * pitch;
        if (step % PARTS == 0) __builtin_prefetch((void *)((uintptr_t)from + ahead));
        ow_vu8 w;
        memcpy(&w, from, sizeof w);
        ow_vi32 sum = start_sum(how, correction);
        sum = add_products(how, sum, how.bits == 4 ? low_halves(w, flip) : w ^ flip, x->values[0][v]);
        if (how.bits == 4) sum = add_products(how, sum, high_halves(w, flip), x->values[1][v]);
        ow_vf32 *total = &totals[r][step % PARTS];
        *total = ow_fma_f32(finish_sum(how, sum, correction), __builtin_shuffle(scales[r], lanes),
                            *total);
      }
      v++, weights += OW_VECTOR_BYTES;
      __asm__("" : "+r"(weights));  // or each row and step gets a pointer, and those spill
    }
  }
  OW_UNROLLED(r, TOGETHER) {
    OW_UNROLLED(level, __builtin_ctz(PARTS)) {
      const int half = PARTS >> (level + 1);
      OW_UNROLLED(part, half) totals[r][part] += totals[r][part + half];
    }
    sums[r] = totals[r][0];
  }
}

// An item is a vector's worth of columns of y.
OW_INLINE void thin_columns(method how, const thin_job *job, int64_t begin, int64_t end) {
  const ow_quantized_product *p = job->p;
  const int64_t blocks = blocks_in(p->k), bytes = row_bytes(how, p->k);
  const int64_t vectors = ow_ceil_div(bytes, OW_VECTOR_BYTES), padded = vectors * OW_VECTOR_BYTES;
  const int64_t rows_ahead = ow_round_up(AHEAD_BYTES / (bytes + 1) + 1, TOGETHER);
  ow_vf32 *scales = ow_scratch(ow_vf32, ow_round_up(blocks, LANES));
  uint8_t *spare = ow_scratch(uint8_t, LANES * padded);
  for (int64_t item = begin; item < end; item++) {
    int64_t piece = item;
    const ow_quantized_layer *layer = layer_of(p, LANES, &piece);
    const int64_t column = piece * LANES, rows_after = layer->n - column - LANES;
    const int count = lanes_left(layer->n - column);
    const ow_vu8 flip = flip_of(how, layer->weight.dtype);
    int64_t pitch = layer->weight.row;
    const uint8_t *weights = (const uint8_t *)layer->weight.data + column * pitch;
    if (rows_after < 0 || rows_after * pitch < padded - bytes) {  // it would read past the end
      for (int r = 0; r < LANES; r++) {
        if (r < count) memcpy(spare + r * padded, weights + r * pitch, bytes);
        const int64_t filled = r < count ? bytes : 0;
        memset(spare + r * padded + filled, 0, padded - filled);
      }
      weights = spare, pitch = padded;
    }
    const ow_dtype dtype = layer->scales.dtype;
    const int64_t size = bytes_of_float(dtype), scale_pitch = layer->scales.row * size;
    const uintptr_t later = (uintptr_t)layer->scales.data + (column + T_S * LANES) * scale_pitch;
    for (int64_t at = 0; at < LANES * layer->groups * size; at += LINE)
      __builtin_prefetch((void *)(later + at));

    for (int row = 0; row < p->m; row++) {
      const thin_row x = job->rows[row];
      if (dtype == ow_float16) join_scales(layer, ow_float16, blocks, &x, column, scales);
      else join_scales(layer, dtype, blocks, &x, column, scales);
      ow_vf32 sums[LANES];
      for (int r = 0; r < LANES; r += TOGETHER) {
        sum_rows(how, weights + r * pitch, pitch, rows_ahead * pitch, flip, &x, vectors, scales + r,
                 sums + r);
      }
      ow_transpose_f32(sums);
      OW_UNROLLED(level, __builtin_ctz(LANES)) {
        const int half = LANES >> (level + 1);
        OW_UNROLLED(k, half) sums[k] += sums[k + half];
      }
      store_floats(&layer->y, row, column, count, sums[0] + load_bias(layer, column, count));
    }
  }
}

OW_INLINE void multiply_thin(method how, const ow_quantized_product *p, ow_task columns) {
  thin_job job = {p};
  for (int row = 0; row < p->m; row++) job.rows[row] = round_thin_row(how, p, row);
  const int64_t grain = THIN_GRAIN_BYTES / (LANES * row_bytes(how, p->k) + 1) + 1;
  ow_parallel_for(count_pieces(p, LANES), grain, columns, &job);
}

#endif
