// Cuts a result into blocks that fit the caches and that the threads share evenly.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_GRID_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_GRID_H_

#include "layout.h"

typedef struct {
  int64_t size, unit;
  int64_t most;    // in a block, unless that is less than a unit
  double reading;  // what a block pays for each of them, in rows or columns of the other side
} extent;

typedef struct {
  const layer *l;
  extent rows, columns;
  int64_t down, across;
} grid;

typedef struct {
  int64_t row, row_end, column, column_end;
} block;

static int64_t units_of(const extent *e) { return ow_ceil_div(e->size, e->unit); }

static int64_t cut_at(const extent *e, int64_t index, int64_t count) {
  return ow_min_i64(e->size, units_of(e) * index / count * e->unit);
}

static block block_at(const grid *g, int64_t index) {
  const int64_t y = index / g->across, x = index % g->across;
  return (block){cut_at(&g->rows, y, g->down), cut_at(&g->rows, y + 1, g->down),
                 cut_at(&g->columns, x, g->across), cut_at(&g->columns, x + 1, g->across)};
}

// Blocks hold whole groups, and an epilogue's first column is a multiple of LINE.
static int64_t column_unit(const ow_convolution *c, int64_t ungrouped) {
  if (c->groups == 1 || c->outputs % ungrouped == 0) return ungrouped;
  int64_t unit = c->outputs;
  while (unit % LINE) unit *= 2;
  return unit;
}

// The part of `b` that is in a group, with columns that count from the group's first.
static block within_group(const ow_convolution *c, block b, int64_t group) {
  b.column = ow_max_i64(b.column - group * c->outputs, 0);
  b.column_end = ow_min_i64(b.column_end - group * c->outputs, c->outputs);
  return b;
}

// The time that the busiest thread takes.
static double cost_of(const grid *g, double down, double across, int threads) {
  const double turns = ceil(down * across / threads);
  double rows = ceil(g->rows.size / (down * g->rows.unit)) * g->rows.unit;
  double columns = ceil(g->columns.size / (across * g->columns.unit)) * g->columns.unit;
  // Over several turns, larger and smaller blocks even out.
  rows = (rows + (turns - 1.0) * g->rows.size / down) / turns;
  columns = (columns + (turns - 1.0) * g->columns.size / across) / turns;
  return turns * (rows * columns + rows * g->rows.reading + columns * g->columns.reading);
}

// Runs `task` on the blocks. Each result takes `depth` multiplications.
static void run_grid(grid g, int64_t depth, ow_task task) {
  enum { THREAD_PRODUCTS = 1 << 18 };  // less work is not worth waking a thread for
  const double work = (g.rows.size + g.columns.reading) * g.columns.size * (depth + 16);
  const int threads =
      work < THREAD_PRODUCTS ? 1 : fmin(ow_threads_at_hand(), 1 + work / THREAD_PRODUCTS);
  const int64_t tall = units_of(&g.rows), wide = units_of(&g.columns);
  const int64_t down = ow_ceil_div(tall, ow_max_i64(g.rows.most / g.rows.unit, 1));
  const int64_t across = ow_ceil_div(wide, ow_max_i64(g.columns.most / g.columns.unit, 1));
  g.down = down, g.across = across;
  double lowest = cost_of(&g, down, across, threads);
  for (int64_t x = across; threads > 1 && x <= wide && x < across + threads; x++) {
    const int64_t filling = ceil((double)down * x / threads) * threads / x;
    for (int64_t y = ow_min_i64(filling, tall); y <= tall && y <= filling + 1; y++) {
      const double cost = cost_of(&g, y, x, threads);
      if (cost < lowest) g.down = y, g.across = x, lowest = cost;
    }
  }
  ow_parallel_for(g.down * g.across, work < THREAD_PRODUCTS ? INT64_MAX : 1, task, &g);
}

#endif
