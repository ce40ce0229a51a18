// Linear layers, and convolutions as a direct sum. A slab of weights stays in the second-level
// cache while a block's rows meet it, and meanwhile the next slab is prefetched.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_DIRECT_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_DIRECT_H_

#include "grid.h"
#include "strip.h"
#include "windows.h"

enum {
  // In floats. Processors with AVX-512 have at least twice the second-level cache.
  SLAB = (OW_LANES == 16 ? 288 : 144) * 256,
  BLOCK_ROWS = 48 * ROWS,
  BLOCK_COLUMNS = 1024,
  NARROW_SLAB = UNIT > 32 ? UNIT : 32,  // columns
  FEW_ROWS = 6 * ROWS,     // so few that the weights come no faster than they are used up
  EPILOGUE_FLOATS = 2048,  // worth a call, and still in the first-level cache
};

// Computes a block that lies within one group, and stores it at `y`. Its columns count from the
// group's first. If `finishes`, it also calls the epilogue.
NOINLINE void sum_directly(const layer *l, int64_t group, block b, float *y, int64_t pitch,
                           bool finishes) {
  const plan *p = &l->plan;
  const float *packed = l->packed + group * group_floats(p);
  const int64_t first = group * p->outputs, columns = b.column_end - b.column;
  const tiling tiles = tiling_of(b.row_end - b.row);
  // Small slabs shorten the wait for the first one.
  const int64_t width = tiles.count > 1 && tiles.count <= FEW_ROWS / ROWS ? NARROW_SLAB : columns;
  const int64_t apart = p->shape.stride[1] * l->pixel;
  const place start = place_at(l->out, b.row);
  windows w;
  w.l = l;
  for (int64_t index = 0; index < p->segments.chains; index++) {
    start_chain(&w, group, index);
    const bool is_last = index + 1 == p->segments.chains;
    const chain next = chain_at(&p->segments, is_last ? 0 : index + 1);
    const int64_t next_column = !is_last ? b.column : b.column_end % p->outputs;
    const float *after = packed + panel_offset(&next, p->outputs, next_column);
    if (is_last && !next_column && group + 1 < p->shape.groups) after += group_floats(p);
    for (int64_t at = 0; at < columns; at += width) {
      strip s = {
          .a = w.a,
          .segments = w.chain.count,
          .length = w.chain.length,
          .b = packed + panel_offset(&w.chain, p->outputs, b.column + at),
          .plane = plane_floats(p),
          .columns = ow_min_i64(width, columns - at),
          .y = y + at,
          .pitch = pitch,
          .addend = l->bias ? l->bias + first + b.column + at : NULL,
          .addend_pitch = index ? pitch : 0,
      };
      const bool is_widest = at + width >= columns;
      plan_prefetch(&s, tiles.count, is_widest ? after : s.b + width * w.chain.turns);
      place where = start;
      for (int64_t tile = 0, row = b.row, done = row; tile < tiles.count; tile++) {
        const int rows = tile_height(tiles, tile);
        find_windows(&w, &where, rows);
        if (index) s.addend = s.y;
        // The processor follows long rows by itself, once it has seen their start.
        if (s.length > 8 * LINE && tile + 1 < tiles.count) {
          OW_EACH_SUM(r, line, ROWS, 2)
          __builtin_prefetch(w.a[0][r] + rows * apart + line * LINE, 0, 2);
        }
        multiply_strip(&s, rows, tile);
        s.y += rows * pitch, row += rows;
        if (finishes && is_last && is_widest &&
            (row == b.row_end || (row - done) * columns >= EPILOGUE_FLOATS)) {
          finish(l, done, row, first + b.column, first + b.column_end);
          done = row;
        }
      }
    }
  }
}

// The part of `b` that is in a group, with columns that count from the group's first.
static block within_group(const plan *p, block b, int64_t group) {
  b.column = ow_max_i64(b.column - group * p->outputs, 0);
  b.column_end = ow_min_i64(b.column_end - group * p->outputs, p->outputs);
  return b;
}

static void direct_blocks(void *context, int64_t begin, int64_t end) {
  const grid *g = context;
  const layer *l = g->l;
  const plan *p = &l->plan;
  const int64_t pitch = p->shape.filters;
  for (int64_t index = begin; index < end; index++) {
    const block b = block_at(g, index);
    const int64_t first = b.column / p->outputs, last = (b.column_end - 1) / p->outputs;
    for (int64_t group = first; group <= last; group++) {
      const block part = within_group(p, b, group);
      float *y = l->y + b.row * pitch + group * p->outputs + part.column;
      sum_directly(l, group, part, y, pitch, first == last);
    }
    if (first != last) finish(l, b.row, b.row_end, b.column, b.column_end);
  }
}

static void run_direct(const layer *l) {
  const plan *p = &l->plan;
  const int64_t rows = l->batch * l->out[0] * l->out[1];
  const int64_t longest = ow_max_i64(chain_at(&p->segments, 0).turns, 1) * PLANES;
  const int64_t columns =
      rows <= FEW_ROWS ? BLOCK_COLUMNS : ow_min_i64(BLOCK_COLUMNS, SLAB / longest);
  // The groups of a block read the same cache lines of x, and its epilogue waits for them all.
  const int64_t most_rows = p->shape.groups > 1 ? BLOCK_ROWS / 4 : BLOCK_ROWS;
  const grid g = {
      l, {rows, ROWS, most_rows, 4}, {p->shape.filters, column_unit(p, UNIT), columns, 12}};
  run_grid(g, p->depth, direct_blocks);
}

#endif
