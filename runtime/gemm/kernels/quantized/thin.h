// A quantised product with few rows, as in decoding. It streams the weights once, where they lie.
//
// Each 4 bytes of a weight row give an integer sum. Those are scaled and added in 16 chains, taken
// in turn, and the chains are added by halves. Narrower ISAs hold the chains in several vectors.
#ifndef OPWRIGHT_GEMM_QUANTIZED_THIN_H_
#define OPWRIGHT_GEMM_QUANTIZED_THIN_H_

#include "operands.h"
#include "opwright/transpose.h"
#include "runtime/base/threads.h"

enum {
  PARTS = MOST_LANES / LANES,
  // A core reads several distant places a fifth faster than one. They also share the loads of x.
  STREAMS = OW_IS_BASELINE ? 1 : 4,
  RUN = LANES / STREAMS,  // the rows that a batch takes from each stream
  AHEAD_BYTES = 1536,     // of the prefetches
  SCALES_AHEAD = 2,       // in batches
  // Of a thread's piece: the least that pays for waking it, and that pays for starting its streams.
  LEAST_PIECE_BYTES = 16 << 10,
  LONG_PIECE_BYTES = 512 << 10,
  MOST_PIECES = 4,  // of a thread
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
  int8_t *values = ow_scratch(int8_t, padded *BLOCK);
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

// A vector's worth of weight rows: RUN of them from `first` on, and from each `gap` rows later.
typedef struct {
  const ow_quantized_layer *layer;
  int64_t first, gap;
  int64_t rows_after;  // in the layer. If this is negative, its last row stands in for the missing.
} batch;

OW_INLINE int64_t row_in(batch b, int r) { return b.first + r / RUN * b.gap + r % RUN; }

// What the first batches of a span read. They prefetch for the rest.
OW_INLINE void start_streams(const ow_quantized_layer *layer, int64_t first, int64_t gap) {
  const int64_t size = bytes_of_float(layer->scales.dtype), pitch = layer->scales.row * size;
  const char *scales = (const char *)layer->scales.data + first * pitch;
  for (int64_t at = 0; at < SCALES_AHEAD * RUN * layer->groups * size; at += LINE)
    OW_UNROLLED(s, STREAMS) __builtin_prefetch(scales + s * gap * pitch + at);
  const char *weights = (const char *)layer->weight.data + first * layer->weight.row;
  for (int at = 0; at < AHEAD_BYTES; at += LINE)
    OW_UNROLLED(s, STREAMS) __builtin_prefetch(weights + s * gap * layer->weight.row + at);
}

// scales[window][row] becomes the products of x's scales and the batch's.
OW_INLINE void join_scales(batch b, ow_dtype dtype, int64_t blocks, const thin_row *x,
                           ow_vf32 *scales) {
  ow_quantized_layer layer = *b.layer;
  layer.scales.dtype = dtype;
  for (int64_t block = 0; block < blocks; block += LANES, scales += LANES) {
    const scale_window window = window_at(&layer, blocks, block);
    const ow_vf32 factors = x->scales[block / LANES];
    if (b.rows_after >= 0 && b.rows_after * layer.scales.row >= LANES - window.count) {
      // A whole vector may reach into the next rows, so those lanes are cleared.
      const ow_vi32 is_own = lane_numbers() < window.count;
      OW_UNROLLED(r, LANES) {
        const ow_vf32 loaded = load_floats(&layer.scales, row_in(b, r), window.first, LANES);
        scales[r] = spread(window, (ow_vf32)((ow_vi32)loaded & is_own)) * factors;
      }
    } else {
      for (int r = 0; r < LANES; r++)
        scales[r] = load_scales(&layer, ow_min_i64(row_in(b, r), layer.n - 1), window) * factors;
    }
  }
}

// The scales of a later batch, in bytes. They are prefetched bit by bit: a burst would stall.
typedef struct {
  const char *next;
  int64_t gap, step;
} scale_streams;

// The chains of a row of each stream, each added down to one vector. It reads whole vectors, and x
// is zero where those reach beyond a row.
OW_INLINE void sum_rows(method how, const uint8_t *weights, int64_t gap, ow_vu8 flip,
                        const thin_row *x, int64_t vectors, const ow_vf32 *scales,
                        scale_streams ahead, ow_vf32 *sums) {
  ow_vf32 totals[STREAMS][PARTS];
  OW_UNROLLED(s, STREAMS) OW_UNROLLED(part, PARTS) totals[s][part] = (ow_vf32){0};
  // A vector of scales serves `bits` vectors of weights.
  for (int64_t v = 0; v < vectors; scales += LANES, ahead.next += ahead.step) {
    OW_UNROLLED(s, STREAMS) __builtin_prefetch(ahead.next + s * ahead.gap);
    OW_UNROLLED(step, how.bits) {
      if (v == vectors) break;
      const ow_vi32 lanes = (lane_numbers() + step * LANES) / how.bits;
      const ow_vi32 correction = offset_of(how) ? x->corrections[v] : (ow_vi32){0};
      OW_UNROLLED(s, STREAMS) {
        const uint8_t *from = weights + s * gap;
        if (step % PARTS == 0) __builtin_prefetch(from + AHEAD_BYTES);
        ow_vu8 w;
        memcpy(&w, from, sizeof w);
        const ow_vu8 first = how.bits == 4 ? low_halves(w, flip) : w ^ flip;
        ow_vi32 sum = add_products(how, start_sum(how, correction), first, x->values[0][v]);
        if (how.bits == 4) sum = add_products(how, sum, high_halves(w, flip), x->values[1][v]);
        const ow_vf32 scale = __builtin_shuffle(scales[s * RUN], lanes);
        ow_vf32 *total = &totals[s][step % PARTS];
        *total = ow_fma_f32(finish_sum(how, sum, correction), scale, *total);
      }
      v++, weights += OW_VECTOR_BYTES;
      __asm__("" : "+r"(weights));  // or each stream and step gets a pointer, and those spill
    }
  }
  OW_UNROLLED(s, STREAMS) {
    OW_UNROLLED(level, __builtin_ctz(PARTS)) {
      const int half = PARTS >> (level + 1);
      OW_UNROLLED(part, half) totals[s][part] += totals[s][part + half];
    }
    sums[s * RUN] = totals[s][0];
  }
}

// One thread's working memory.
typedef struct {
  ow_vf32 *scales;
  uint8_t *spare;  // for a batch whose whole vectors would reach past the layer's end
  float (*results)[SPAN];
} thin_memory;

// Its results go to m->results, from `place` on, as far apart as its rows are.
OW_INLINE void multiply_batch(method how, const thin_job *job, batch b, const thin_memory *m,
                              int64_t place) {
  const ow_quantized_layer *layer = b.layer;
  const int64_t blocks = blocks_in(job->p->k), bytes = row_bytes(how, job->p->k);
  const int64_t vectors = ow_ceil_div(bytes, OW_VECTOR_BYTES), padded = vectors * OW_VECTOR_BYTES;
  const uint8_t *const all = layer->weight.data;
  int64_t pitch = layer->weight.row, gap = b.gap * pitch;
  const uint8_t *weights = all + b.first * pitch;
  if (b.rows_after < 0 || b.rows_after * pitch < padded - bytes) {
    memset(m->spare, 0, LANES * padded);
    for (int r = 0; r < LANES && bytes; r++)
      memcpy(m->spare + r * padded, all + ow_min_i64(row_in(b, r), layer->n - 1) * pitch, bytes);
    weights = m->spare, pitch = padded, gap = RUN * padded;
  }
  const ow_dtype dtype = layer->scales.dtype;
  const int64_t size = bytes_of_float(dtype), scale_pitch = layer->scales.row * size;
  const char *later =
      (const char *)layer->scales.data + (b.first + SCALES_AHEAD * RUN) * scale_pitch;
  const int64_t scale_step = LANES * size * layer->groups / ow_max_i64(blocks, 1);

  const ow_vu8 flip = flip_of(how, layer->weight.dtype);
  for (int row = 0; row < job->p->m; row++) {
    const thin_row x = job->rows[row];
    if (dtype == ow_float16) join_scales(b, ow_float16, blocks, &x, m->scales);
    else join_scales(b, dtype, blocks, &x, m->scales);
    ow_vf32 sums[LANES];
    for (int r = 0; r < RUN; r++) {
      const scale_streams ahead = {later + r * scale_pitch, b.gap * scale_pitch, scale_step};
      sum_rows(how, weights + r * pitch, gap, flip, &x, vectors, m->scales + r, ahead, sums + r);
    }
    ow_transpose_f32(sums);
    OW_UNROLLED(level, __builtin_ctz(LANES)) {
      const int half = LANES >> (level + 1);
      OW_UNROLLED(k, half) sums[k] += sums[k + half];
    }
    OW_UNROLLED(s, STREAMS) {
      memcpy(m->results[row] + place + s * b.gap, (float *)sums + s * RUN, RUN * sizeof(float));
    }
  }
}

// An item is a vector's worth of columns of y. A span of them is cut into the streams.
OW_INLINE void thin_columns(method how, const thin_job *job, int64_t begin, int64_t end) {
  const ow_quantized_product *p = job->p;
  const thin_memory m = {ow_scratch(ow_vf32, padded_blocks(p->k)),
                         ow_scratch(uint8_t, LANES *padded_blocks(p->k) * BLOCK),
                         ow_scratch_bytes(p->m, sizeof *m.results)};
  for (int64_t item = begin, items; item < end; item += items) {
    int64_t piece = item;
    const ow_quantized_layer *layer = layer_of(p, LANES, &piece);
    const int64_t first = piece * LANES, left = layer->n - first;
    items = ow_min_i64(end - item, ow_ceil_div(ow_min_i64(left, SPAN), LANES));
    const int64_t gap = items * RUN;
    start_streams(layer, first, gap);
    for (int64_t place = 0; place < gap; place += RUN) {
      const int64_t rows_after = left - ((STREAMS - 1) * gap + place + RUN);
      multiply_batch(how, job, (batch){layer, first + place, gap, rows_after}, &m, place);
    }
    for (int64_t at = 0; at < items * LANES; at += LANES) {
      const int count = lanes_left(left - at);
      const ow_vf32 bias = load_bias(layer, first + at, count);
      for (int row = 0; row < p->m; row++) {
        const ow_vf32 sums = ow_load_f32(m.results[row] + at, LANES);
        store_floats(&layer->y, row, first + at, count, sums + bias);
      }
    }
  }
}

OW_INLINE void multiply_thin(method how, const ow_quantized_product *p, ow_task columns) {
  thin_job job = {p};
  for (int row = 0; row < p->m; row++) job.rows[row] = round_thin_row(how, p, row);
  const int64_t items = count_pieces(p, LANES), item_bytes = LANES * row_bytes(how, p->k) + 1;
  const int64_t share = ow_ceil_div(items, ow_threads_at_hand());
  const int64_t pieces = ow_min_i64(share * item_bytes / LONG_PIECE_BYTES + 1, MOST_PIECES);
  ow_parallel_for(items, ow_max_i64(ow_ceil_div(share, pieces), LEAST_PIECE_BYTES / item_bytes),
                  columns, &job);
}

#endif
