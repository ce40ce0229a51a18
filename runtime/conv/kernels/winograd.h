// 3 x 3 convolutions by Winograd's algorithm. A block of tiles is transformed, and then meets the
// transformed filters in one product for each point. What the guard refuses is summed directly.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_WINOGRAD_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_WINOGRAD_H_

#include "direct.h"
#include "opwright/winograd_guard.h"
#include "transforms.h"

typedef struct {
  const layer *l;
  int64_t size[2];       // of an image, in tiles
  int64_t first, count;  // the tiles in hand
  int64_t group;
  float *inputs, *products;  // [point][tile][channel]
  int64_t input_pitch, product_pitch;
  float norms[MOST_TILES];
  uint8_t refused[MOST_TILES];  // a bit for each LINE of the filters in hand
} tile_block;

NOINLINE void transform_tiles(tile_block *t) {
  const layer *l = t->l;
  const plan *p = &l->plan;
  const int side = p->side, n = side + 2;
  place at = place_at(t->size, t->first);
  for (int64_t tile = 0; tile < t->count; tile++, step_on(&at, t->size)) {
    const float *pixels[MOST_POINTS * MOST_POINTS];
    const int64_t top = at.y * side - p->shape.padding[0], left = at.x * side - p->shape.padding[1];
    for (int y = 0; y < n; y++) {
      const int64_t line = (at.image * l->size[0] + top + y) * l->size[1] + left;
      const uint64_t width = (uint64_t)(top + y) < (uint64_t)l->size[0] ? l->size[1] : 0;
      for (int x = 0; x < n; x++) {
        pixels[y * n + x] = (uint64_t)(left + x) < width
                                ? l->x + (line + x) * l->pixel + t->group * p->inputs
                                : zeros;
      }
    }
    float *to = t->inputs + tile * ow_round_up(p->inputs, LINE);
    const int64_t pitch = t->input_pitch;
    const ow_winograd_tile wanted = {pixels, ow_min_i64(side, l->out[0] - at.y * side),
                                     ow_min_i64(side, l->out[1] - at.x * side), to, pitch};
    if (side == 2) {
      transform_inputs(2, pixels, p->inputs, to + pitch, pitch, side * l->pixel);
      t->norms[tile] = ow_measure_tile(2, wanted, p->inputs);
    } else {
      transform_inputs(4, pixels, p->inputs, to + 4 * pitch, pitch, side * l->pixel);
      t->norms[tile] = ow_measure_tile(4, wanted, p->inputs);
    }
  }
}

NOINLINE void multiply_points(const tile_block *t, int64_t column, int64_t columns, int begin,
                              int end) {
  const plan *p = &t->l->plan;
  const segments inputs = segments_of(1, p->inputs);
  const tiling tiles = tiling_of(t->count);
  const int64_t row = ow_round_up(p->inputs, LINE);
  const float *rows[1][ROWS];
  strip s = {.a = rows,
             .segments = 1,
             .b = t->l->packed + block_offset(p, t->group, column),
             .plane = plane_floats(p),
             .columns = ow_round_up(columns, OW_LANES),
             .pitch = BLOCK,
             .addend_pitch = BLOCK};
  const float *filters = s.b;
  for (int point = begin; point < end; point++) {
    s.b = filters + ow_max_i64(point - p->quads + 1, 0) * turns_of(p->inputs) * s.columns;
    for (int64_t k = 0; k < p->inputs; k += inputs.piece) {
      const float *a = t->inputs + point * t->input_pitch + k;
      s.length = ow_min_i64(inputs.piece, p->inputs - k);
      s.y = t->products + point * t->product_pitch;
      const float *next = s.b + turns_of(s.length) * s.columns;
      plan_prefetch(&s, tiles.count, next);
      for (int64_t tile = 0; tile < tiles.count; tile++) {
        const int height = tile_height(tiles, tile);
        EACH(r, ROWS) rows[0][r] = a + r * row;
        s.addend = k ? s.y : NULL;
        multiply_strip(&s, height, tile);
        a += height * row, s.y += height * BLOCK;
      }
      s.b = next;
    }
  }
}

// Fills t->refused from the guard's products. Returns whether anything passed.
NOINLINE bool judge_tiles(tile_block *t, int64_t column, int64_t columns) {
  const plan *p = &t->l->plan;
  const float *norms = t->l->packed + norms_offset(p, t->group) + column;
  const unsigned all = (1 << ow_ceil_div(columns, LINE)) - 1;
  bool has_passed = false;
  for (int64_t tile = 0; tile < t->count; tile++) {
    unsigned lines = 0;
    for (int64_t c = 0; c < columns; c += OW_LANES) {
      ow_vi32 any = {0};
      for (int quad = 0; quad < p->quads; quad++) {
        const ow_vec least_sum = get(t->products + quad * t->product_pitch + tile * BLOCK + c);
        any |= ow_needs_direct_sum(p->side, least_sum, get(norms + c), t->norms[tile]);
      }
      lines |= ow_any(any) << c / LINE;
    }
    t->refused[tile] = lines, has_passed |= lines != all;
  }
  return has_passed;
}

// Neighbours in a row of tiles are summed together, so that they share a reading of the filters.
NOINLINE void sum_refused_tiles(const tile_block *t, int64_t column, int64_t columns) {
  enum { MOST_PIXELS = 4 * ROWS };
  const layer *l = t->l;
  const int64_t side = l->plan.side, pitch = l->plan.shape.filters;
  for (int64_t tile = 0, run = 1; tile < t->count; tile += run, run = 1) {
    if (!t->refused[tile]) continue;
    const place at = place_at(t->size, t->first + tile);
    const int64_t longest = ow_min_i64(t->count - tile, t->size[1] - at.x);
    while (run < longest && run * side < MOST_PIXELS && t->refused[tile + run]) run++;
    const int64_t width = ow_min_i64(run * side, l->out[1] - at.x * side);
    for (int64_t y = at.y * side; y < ow_min_i64((at.y + 1) * side, l->out[0]); y++) {
      const int64_t row = (at.image * l->out[0] + y) * l->out[1] + at.x * side;
      float sums[MOST_PIXELS][BLOCK];
      sum_directly(l, t->group, (block){row, row + width, column, column + columns}, sums[0], BLOCK,
                   false);
      float *to = l->y + row * pitch + t->group * l->plan.outputs + column;
      for (int64_t x = 0; x < width; x++, to += pitch) {
        for (int64_t c = 0; c < columns; c += OW_LANES) {
          const ow_index i = lanes_at(c, columns);
          if (t->refused[tile + x / side] >> c / LINE & 1) ow_store(to, i, get(sums[x] + c));
        }
      }
    }
  }
}

NOINLINE void store_tiles(const tile_block *t, int64_t column, int64_t columns) {
  const layer *l = t->l;
  const plan *p = &l->plan;
  const int side = p->side;
  const int64_t first = t->group * p->outputs + column, pitch = p->shape.filters;
  const bool is_ragged = columns % OW_LANES;
  float bias[BLOCK] = {0}, whole_vectors[4][4][BLOCK];
  if (l->bias) memcpy(bias, l->bias + first, columns * sizeof(float));
  place at = place_at(t->size, t->first);
  for (int64_t tile = 0; tile < t->count; tile++, step_on(&at, t->size)) {
    const int64_t corner = (at.image * l->out[0] + at.y * side) * l->out[1] + at.x * side;
    float *to = l->y + corner * pitch + first;
    tile_results results = {to, l->out[1] * pitch, pitch, ow_min_i64(side, l->out[0] - at.y * side),
                            ow_min_i64(side, l->out[1] - at.x * side)};
    if (is_ragged)
      results.corner = **whole_vectors, results.down = 4 * BLOCK, results.across = BLOCK;
    const float *from = t->products + p->quads * t->product_pitch + tile * BLOCK;
    if (side == 2) transform_products(2, from, t->product_pitch, columns, bias, results);
    else transform_products(4, from, t->product_pitch, columns, bias, results);
    for (int y = 0; is_ragged && y < results.height; y++, to += l->out[1] * pitch) {
      for (int x = 0; x < results.width; x++)
        memcpy(to + x * pitch, whole_vectors[y][x], columns * sizeof(float));
    }
  }
}

// The epilogue takes consecutive pixels: a line of some tiles, or all lines of a whole row of them.
static void finish_tiles(const tile_block *t, int64_t column, int64_t column_end) {
  const layer *l = t->l;
  const int64_t side = l->plan.side, width = l->out[1];
  for (int64_t tile = 0, run; tile < t->count; tile += run) {
    const place at = place_at(t->size, t->first + tile);
    run = ow_min_i64(t->count - tile, t->size[1] - at.x);
    const int64_t height = ow_min_i64(side, l->out[0] - at.y * side);
    const int64_t corner = (at.image * l->out[0] + at.y * side) * width + at.x * side;
    const int64_t lines = run == t->size[1] ? height : 1;
    const int64_t length = ow_min_i64(run * side, width - at.x * side) * lines;
    for (int64_t y = 0; y < height; y += lines)
      finish(l, corner + y * width, corner + y * width + length, column, column_end);
  }
}

static void winograd_blocks(void *context, int64_t begin, int64_t end) {
  enum { EPILOGUE_COLUMNS = 128 };
  const grid *g = context;
  const layer *l = g->l;
  const plan *p = &l->plan;
  tile_block t = {l, {ow_ceil_div(l->out[0], p->side), ow_ceil_div(l->out[1], p->side)}};
  const int64_t most = ow_ceil_div(units_of(&g->rows), g->down) * g->rows.unit;
  t.input_pitch = point_pitch(most, p->inputs), t.product_pitch = point_pitch(most, BLOCK);
  t.inputs = ow_scratch(float, p->points *t.input_pitch);
  t.products = ow_scratch(float, p->points *t.product_pitch);
  for (int64_t index = begin; index < end; index++) {
    const block b = block_at(g, index);
    t.first = b.row, t.count = b.row_end - b.row;
    int64_t done = b.column;
    for (t.group = b.column / p->outputs; t.group * p->outputs < b.column_end; t.group++) {
      const block part = within_group(p, b, t.group);
      transform_tiles(&t);
      for (int64_t column = part.column; column < part.column_end; column += BLOCK) {
        const int64_t columns = ow_min_i64(BLOCK, part.column_end - column);
        multiply_points(&t, column, columns, 0, p->quads);
        if (judge_tiles(&t, column, columns)) {
          multiply_points(&t, column, columns, p->quads, p->points);
          store_tiles(&t, column, columns);
        }
        sum_refused_tiles(&t, column, columns);
        const int64_t stop = t.group * p->outputs + column + columns;
        if (stop == b.column_end || (stop - done >= EPILOGUE_COLUMNS && stop % LINE == 0))
          finish_tiles(&t, done, stop), done = stop;
      }
    }
  }
}

static void run_winograd(const layer *l) {
  const plan *p = &l->plan;
  const int64_t filters = p->shape.filters;
  const grid g = {
      l, {tile_count(l), 1, most_tiles(l), 12}, {filters, column_unit(p, BLOCK), filters, 8}};
  run_grid(g, p->points * p->inputs, winograd_blocks);
}

#endif
