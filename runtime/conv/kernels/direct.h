// Linear layers, and convolutions as a direct sum. A slab of weights stays in the second-level
// cache while a block's rows meet it, and meanwhile the next slab is prefetched.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_DIRECT_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_DIRECT_H_

#include "grid.h"
#include "indirection.h"
#include "strip.h"

enum {
  // Processors with AVX-512 have at least twice the second-level cache.
  SLAB = (OW_VECTOR_BYTES == 64 ? 288 : 144) * 1024 / sizeof(ow_real),
  BLOCK_ROWS = 48 * ROWS,
  BLOCK_COLUMNS = 1024,
  NARROW_SLAB = UNIT > 32 ? UNIT : 32,  // columns
  FEW_ROWS = 6 * ROWS,       // so few that the weights come no faster than they are used up
  EPILOGUE_ELEMENTS = 2048,  // worth a call, and still in the first-level cache
};

// Where the sums of a block go: to rows that are `pitch` apart.
typedef struct {
  ow_real *y;
  int64_t pitch;
  const place *listed;  // the pixel of each row; or NULL, if the rows count the pixels
  bool finishes;        // whether to call the epilogue
} destination;

// Computes a block that lies within one group. Its columns count from the group's first.
OW_OUTLINE void sum_directly(const layer *l, int64_t group, block b, destination to) {
  const ow_convolution *c = &l->conv;
  const ow_real *packed = l->packed + group * group_size(l), *bias = c->bias;
  const int64_t first = group * c->outputs, columns = b.column_end - b.column;
  const tiling tiles = tiling_of(b.row_end - b.row);
  // Small slabs shorten the wait for the first one.
  const int64_t width = tiles.count > 1 && tiles.count <= FEW_ROWS / ROWS ? NARROW_SLAB : columns;
  const int64_t apart = c->axes[1].stride * c->x.step[1];
  const place start = place_at(c->axes[0].out, c->axes[1].out, b.row);
  indirection w;
  w.l = l;
  for (int64_t index = 0; index < l->segments.chains; index++) {
    start_chain(&w, group, index);
    const bool is_last = index + 1 == l->segments.chains;
    const chain next = chain_at(&l->segments, is_last ? 0 : index + 1);
    const int64_t next_column = !is_last ? b.column : b.column_end % c->outputs;
    const ow_real *after = packed + panel_offset(&next, c->outputs, next_column);
    if (is_last && !next_column && group + 1 < c->groups) after += group_size(l);
    for (int64_t at = 0; at < columns; at += width) {
      strip s = {
          .a = w.a,
          .segments = w.chain.count,
          .length = w.chain.length,
          .b = packed + panel_offset(&w.chain, c->outputs, b.column + at),
          .plane = plane_size(l),
          .columns = ow_min_i64(width, columns - at),
          .y = to.y + at,
          .pitch = to.pitch,
          .addend = bias ? bias + first + b.column + at : NULL,
          .addend_pitch = index ? to.pitch : 0,
      };
      const bool is_widest = at + width >= columns;
      plan_prefetch(&s, tiles.count, is_widest ? after : s.b + width * w.chain.turns);
      place where = start;
      for (int64_t tile = 0, row = b.row, done = row; tile < tiles.count; tile++) {
        const int rows = tile_height(tiles, tile);
        if (!to.listed) find_inputs(&w, &where, 0, rows);
        for (int r = 0; to.listed && r < rows; r++)
          where = to.listed[row + r], find_inputs(&w, &where, r, r + 1);
        if (index) s.addend = s.y;
        // The processor follows long rows by itself, once it has seen their start.
        if (s.length > 8 * LINE && tile + 1 < tiles.count) {
          OW_EACH_SUM(r, line, ROWS, 2)
          __builtin_prefetch(w.a[0][r] + rows * apart + line * LINE, 0, 2);
        }
        multiply_strip(&s, rows, tile);
        s.y += rows * to.pitch, row += rows;
        if (to.finishes && is_last && is_widest &&
            (row == b.row_end || (row - done) * columns >= EPILOGUE_ELEMENTS)) {
          finish(l, done, row, first + b.column, first + b.column_end);
          done = row;
        }
      }
    }
  }
}

static void direct_blocks(void *context, int64_t begin, int64_t end) {
  const grid *g = context;
  const layer *l = g->l;
  const ow_convolution *c = &l->conv;
  for (int64_t index = begin; index < end; index++) {
    const block b = block_at(g, index);
    const int64_t first = b.column / c->outputs, last = (b.column_end - 1) / c->outputs;
    for (int64_t group = first; group <= last; group++) {
      const block part = within_group(c, b, group);
      ow_real *y = (ow_real *)c->y.data + b.row * l->filters + group * c->outputs + part.column;
      sum_directly(l, group, part, (destination){y, l->filters, .finishes = first == last});
    }
    if (first != last) finish(l, b.row, b.row_end, b.column, b.column_end);
  }
}

// The whole of a layer whose y is contiguous.
static inline void run_direct(const layer *l) {
  const ow_convolution *c = &l->conv;
  const int64_t rows = pixels_of(c);
  const int64_t longest = ow_max_i64(chain_at(&l->segments, 0).turns, 1) * PLANES;
  const int64_t columns =
      rows <= FEW_ROWS ? BLOCK_COLUMNS : ow_min_i64(BLOCK_COLUMNS, SLAB / longest);
  // The groups of a block read the same cache lines of x, and its epilogue waits for them all.
  const int64_t most_rows = c->groups > 1 ? BLOCK_ROWS / 4 : BLOCK_ROWS;
  const grid g = {l, {rows, ROWS, most_rows, 4}, {l->filters, column_unit(c, UNIT), columns, 12}};
  run_grid(g, ow_depth_of(c), direct_blocks);
}

#endif
