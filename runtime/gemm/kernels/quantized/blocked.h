// A quantised product with many rows, as for a prompt.
//
// A thread transposes a panel of weight rows, so that each lane has a column of y, and runs rows of
// x past it. Each block gives an integer sum, and those are scaled and added in order.
#ifndef OPWRIGHT_GEMM_QUANTIZED_BLOCKED_H_
#define OPWRIGHT_GEMM_QUANTIZED_BLOCKED_H_

#include "operands.h"
#include "opwright/transpose.h"

enum {
  VECTOR_ROWS = OW_VECTOR_BYTES == 64 ? MOST_TILE_ROWS : 4,  // as many as the registers hold
  TILE_ROWS = OW_IS_BASELINE ? 2 : VECTOR_ROWS,
  TILE_VECTORS = 2,
  PANEL_COLUMNS = TILE_VECTORS * LANES,
  STEPS = BLOCK / 4,
  BAND_ROWS = 576,       // a panel is packed again for each band, which then stays in a cache
  GRAIN_BLOCKS = 512,    // of x, to round
  GRAIN_WORK = 1 << 20,  // in products
};

typedef struct {
  ow_vu8 weights[STEPS][TILE_VECTORS];
  ow_vf32 scales[TILE_VECTORS];
} panel_block;

typedef struct {
  const ow_quantized_product *p;
  rounded_block *x;  // [tile][block][row of the tile]
  int64_t panels, band_rows;
} blocked_job;

OW_INLINE void round_tiles(method how, const blocked_job *job, int64_t begin, int64_t end) {
  const ow_quantized_product p = *job->p;
  const int64_t blocks = blocks_in(p.k);
  for (int64_t row = begin * TILE_ROWS; row < end * TILE_ROWS; row++) {
    rounded_block *to = job->x + row / TILE_ROWS * blocks * TILE_ROWS + row % TILE_ROWS;
    for (int64_t b = 0; b < blocks; b++, to += TILE_ROWS) {
      if (row < p.m) round_block(how, &p, row, b, to);
      else *to = (rounded_block){0};
    }
  }
}

// Fills vector `v` of the panel from the weight rows at `first`. The last row stands in for those
// beyond it. The panel has room for whole vectors of blocks.
OW_INLINE void pack_vector(method how, const ow_quantized_layer *layer, int64_t k, int64_t first,
                           panel_block *panel, int v) {
  const int64_t blocks = blocks_in(k), bytes = row_bytes(how, k), last = layer->n - 1;
  const ow_vu8 flip = flip_of(how, layer->weight.dtype);
  const uint8_t *weights[LANES];
  for (int r = 0; r < LANES; r++)
    weights[r] = (uint8_t *)layer->weight.data + ow_min_i64(first + r, last) * layer->weight.row;
  for (int64_t at = 0; at < blocks * BLOCK * how.bits / 8; at += OW_VECTOR_BYTES) {
    ow_vf32 words[LANES];
    if (bytes - at >= OW_VECTOR_BYTES) {
      OW_UNROLLED(r, LANES) memcpy(&words[r], weights[r] + at, OW_VECTOR_BYTES);
    } else {
      ow_vu8 tail[LANES] = {0};
      for (int r = 0; r < LANES && at < bytes; r++)
        tail[r] = ow_load_bytes(weights[r] + at, bytes - at, 1);
      OW_UNROLLED(r, LANES) words[r] = (ow_vf32)tail[r];
    }
    ow_transpose_f32(words);
    OW_UNROLLED(r, LANES) {
      const uint64_t word = (uint64_t)at / OW_VECTOR_BYTES * LANES + r;  // a block has `bits`
      ow_vu8(*steps)[TILE_VECTORS] = panel[word / how.bits].weights + word % how.bits;
      const ow_vu8 w = (ow_vu8)words[r];
      steps[0][v] = how.bits == 4 ? low_halves(w, flip) : w ^ flip;
      if (how.bits == 4) steps[STEPS / 2][v] = high_halves(w, flip);
    }
  }
  for (int64_t block = 0; block < blocks; block += LANES) {
    const scale_window window = window_at(layer, blocks, block);
    ow_vf32 scales[LANES];
    for (int r = 0; r < LANES; r++)
      scales[r] = load_scales(layer, ow_min_i64(first + r, last), window);
    ow_transpose_f32(scales);
    OW_UNROLLED(b, LANES) panel[block + b].scales[v] = scales[b];
  }
}

// Memory that is prefetched a little with each block: the next panel's weights.
typedef struct {
  uintptr_t next, end;
} prefetch_queue;

OW_INLINE void multiply_tile(method how, int rows, const rounded_block *x, const panel_block *panel,
                             int64_t blocks, prefetch_queue *queue,
                             ow_vf32 results[TILE_ROWS][TILE_VECTORS]) {
  ow_vf32 totals[TILE_ROWS][TILE_VECTORS];
  OW_UNROLLED(r, rows) OW_UNROLLED(v, TILE_VECTORS) totals[r][v] = (ow_vf32){0};
  uintptr_t next = queue->next;
  for (const panel_block *end = panel + blocks; panel < end; panel++, x += TILE_ROWS) {
    if (next < queue->end) {
      OW_UNROLLED(k, LANES / 4) __builtin_prefetch((void *)(next + k * LINE), 0, 2);
      next += LANES / 4 * LINE;
    }
    ow_vi32 sums[TILE_ROWS][TILE_VECTORS];
    OW_UNROLLED(r, rows) OW_UNROLLED(v, TILE_VECTORS) {
      sums[r][v] = start_sum(how, (ow_vi32){0} + (offset_of(how) ? x[r].correction : 0));
    }
    OW_UNROLLED(step, STEPS) OW_UNROLLED(r, rows) {
      int32_t four;
      memcpy(&four, x[r].values + 4 * step, sizeof four);
      OW_UNROLLED(v, TILE_VECTORS) {
        sums[r][v] =
            add_products(how, sums[r][v], panel->weights[step][v], (ow_vi8)((ow_vi32){0} + four));
      }
    }
    OW_UNROLLED(r, rows) OW_UNROLLED(v, TILE_VECTORS) {
      const ow_vf32 sum = finish_sum(how, sums[r][v], (ow_vi32){0} + x[r].correction);
      totals[r][v] = ow_fma_f32(sum, panel->scales[v] * x[r].scale, totals[r][v]);
    }
  }
  queue->next = next;
  OW_UNROLLED(r, rows) OW_UNROLLED(v, TILE_VECTORS) results[r][v] = totals[r][v];
}

// An item is a panel of a band.
OW_INLINE void blocked_panels(method how, const blocked_job *job, int64_t begin, int64_t end) {
  const ow_quantized_product *p = job->p;
  const int64_t blocks = blocks_in(p->k);
  panel_block *panel = ow_scratch(panel_block, ow_round_up(blocks, LANES));
  for (int64_t item = begin; item < end; item++) {
    int64_t piece = item % job->panels;
    const ow_quantized_layer layer = *layer_of(p, PANEL_COLUMNS, &piece);
    const int64_t column = piece * PANEL_COLUMNS, top = item / job->panels * job->band_rows;
    const int64_t bottom = ow_min_i64(top + job->band_rows, p->m);
    int counts[TILE_VECTORS];
    ow_vf32 biases[TILE_VECTORS];
    for (int v = 0; v < TILE_VECTORS; v++) {
      pack_vector(how, &layer, p->k, column + v * LANES, panel, v);
      counts[v] = lanes_left(ow_max_i64(layer.n - column - v * LANES, 0));
      biases[v] = counts[v] ? load_bias(&layer, column + v * LANES, counts[v]) : (ow_vf32){0};
    }
    const uintptr_t next =
        (uintptr_t)layer.weight.data + (column + PANEL_COLUMNS) * layer.weight.row;
    prefetch_queue queue = {next, next + PANEL_COLUMNS * row_bytes(how, p->k)};
    for (int64_t row = top; row < bottom; row += TILE_ROWS) {
      const int rows = ow_min_i64(bottom - row, TILE_ROWS);
      const rounded_block *x = job->x + row * blocks;
      ow_vf32 results[TILE_ROWS][TILE_VECTORS];
      if (rows > TILE_ROWS - 2) multiply_tile(how, TILE_ROWS, x, panel, blocks, &queue, results);
      else multiply_tile(how, TILE_ROWS - 2, x, panel, blocks, &queue, results);
      for (int r = 0; r < rows; r++) {
        OW_UNROLLED(v, TILE_VECTORS) {
          if (!counts[v]) break;
          store_floats(&layer.y, row + r, column + v * LANES, counts[v], results[r][v] + biases[v]);
        }
      }
    }
  }
}

static void multiply_blocked(const ow_quantized_product *p, ow_task round, ow_task panels) {
  const int64_t blocks = blocks_in(p->k), tiles = ow_ceil_div(p->m, TILE_ROWS);
  const int64_t bands = ow_ceil_div(p->m, BAND_ROWS);
  blocked_job job = {p, ow_scratch(rounded_block, tiles * TILE_ROWS * blocks),
                     count_pieces(p, PANEL_COLUMNS), ow_ceil_div(tiles, bands) * TILE_ROWS};
  ow_parallel_for(tiles, GRAIN_BLOCKS / (TILE_ROWS * blocks + 1) + 1, round, &job);
  const int64_t grain = GRAIN_WORK / (job.band_rows * PANEL_COLUMNS * p->k + 1) + 1;
  ow_parallel_for(bands * job.panels, grain, panels, &job);
}

#endif
