// 3 x 3 convolutions by Winograd's algorithm. A block of tiles is transformed, and then meets the
// transformed filters in one product for each point. What the guard refuses is summed directly.
#ifndef OPWRIGHT_RUNTIME_CONV_KERNELS_WINOGRAD_TILES_H_
#define OPWRIGHT_RUNTIME_CONV_KERNELS_WINOGRAD_TILES_H_

#include "direct.h"
#include "prefetch.h"
#include "winograd_guard.h"
#include "winograd_transforms.h"

typedef struct {
  place corner;       // its first result
  int height, width;  // of the results that lie within y
  ow_real norm;       // of its inputs
  unsigned refused;   // a bit for each LINE of the filters in hand
} tile;

typedef struct {
  const layer *l;
  tile *tiles;
  int64_t count, group;
  ow_real *inputs, *products;  // [point][tile][channel]
  int64_t input_pitch, product_pitch;
  prefetch_queue *queue;  // unless the filters are packed once
} tile_block;

// `tiles` has room for `most`.
static tile_block tile_block_for(const layer *l, tile *tiles, int64_t most) {
  tile_block t = {l, tiles};
  t.input_pitch = point_pitch(most, l->conv.inputs), t.product_pitch = point_pitch(most, BLOCK);
  t.inputs = ow_scratch_bytes(l->points * t.input_pitch, sizeof(ow_real));
  t.products = ow_scratch_bytes(l->points * t.product_pitch, sizeof(ow_real));
  return t;
}

// The first result of a tile along an axis. `wanted` is how many of them lie within y.
OW_INLINE int64_t tile_start(const layer *l, int d, int64_t index, int *wanted) {
  const ow_axis a = l->conv.axes[d];
  const int64_t start = index * l->side - (a.dilation > 1 ? index % a.dilation * (l->side - 1) : 0);
  for (*wanted = l->side; start + (*wanted - 1) * a.dilation >= a.out;) --*wanted;
  return start;
}

static void take_tiles(tile_block *t, int64_t first, int64_t count) {
  const int64_t down = tiles_along(t->l, 0), across = tiles_along(t->l, 1);
  place at = place_at(down, across, first);
  t->count = count;
  for (tile *each = t->tiles; each < t->tiles + count; each++, step_on(&at, down, across)) {
    each->corner = (place){at.image, tile_start(t->l, 0, at.y, &each->height),
                           tile_start(t->l, 1, at.x, &each->width)};
  }
}

OW_INLINE void transform_tiles_of(int side, tile_block *t) {
  const ow_convolution *c = &t->l->conv;
  const ow_axis down = c->axes[0], across = c->axes[1];
  const ow_real *x = (ow_real *)c->x.data + t->group * c->inputs;
  const int n = side + 2;
  const int64_t pitch = t->input_pitch, apart = across.dilation * c->x.step[1];
  ow_real *to = t->inputs;
  for (tile *each = t->tiles; each < t->tiles + t->count; each++) {
    const ow_real *pixels[MOST_POINTS * MOST_POINTS];
    place at = {each->corner.image, each->corner.y - down.padding, each->corner.x - across.padding};
    for (int i = 0; i < n; i++, at.y += down.dilation) {
      const uint64_t width = (uint64_t)at.y < (uint64_t)down.in ? across.in : 0;
      const ow_real *row = x + offset_of(&c->x, at);
      EACH(k, n) {
        const bool is_inside = (uint64_t)(at.x + k * across.dilation) < width;
        pixels[i * n + k] = is_inside ? row + k * apart : zeros;
      }
    }
    transform_inputs(side, pixels, c->inputs, to + side * side / 4 * pitch, pitch, side * apart);
    each->norm =
        measure_tile(side, (guarded_tile){pixels, each->height, each->width, to, pitch}, c->inputs);
    to += ow_round_up(c->inputs, LINE);
  }
}

OW_OUTLINE void transform_tiles(tile_block *t) {
  if (side_of(t->l) == 2) transform_tiles_of(2, t);
  else transform_tiles_of(4, t);
}

// The products at points `begin` to `end`. `slab` has the filters for all the tiles' inputs, or for
// some from `first` on, whose products are added to those of the inputs before.
OW_OUTLINE void multiply_points(const tile_block *t, const layer *slab, int64_t first,
                                int64_t column, int64_t columns, int begin, int end) {
  const int64_t inputs = slab->conv.inputs, piece = segments_of(1, inputs).piece;
  const tiling tiles = tiling_of(t->count);
  const int64_t row = ow_round_up(t->l->conv.inputs, LINE);
  const ow_real *rows[1][ROWS], *filters = slab->packed + block_offset(slab, t->group, column);
  strip s = {.a = rows,
             .segments = 1,
             .plane = plane_size(slab),
             .columns = ow_round_up(columns, OW_LANES),
             .pitch = BLOCK,
             .addend_pitch = BLOCK};
  for (int point = begin; point < end; point++) {
    s.b = filters + ow_max_i64(point - slab->quads + 1, 0) * slab->point_turns * s.columns;
    for (int64_t k = 0; k < inputs; k += piece) {
      const ow_real *a = t->inputs + point * t->input_pitch + first + k;
      s.length = ow_min_i64(piece, inputs - k);
      s.y = t->products + point * t->product_pitch;
      const ow_real *next = s.b + turns_of(s.length) * s.columns;
      const int64_t lines = s.length / 3;
      plan_prefetch(&s, tiles.count, next);
      for (int64_t index = 0; index < tiles.count; index++) {
        const int height = tile_height(tiles, index);
        EACH(r, ROWS) rows[0][r] = a + r * row;
        s.addend = first + k ? s.y : NULL;
        if (!PACKS_ONCE) prefetch(t->queue, lines);
        multiply_strip(&s, height, index);
        a += height * row, s.y += height * BLOCK;
      }
      s.b = next;
    }
  }
}

// From the guard's products and the filters' sums of squares. Returns whether anything passed.
OW_OUTLINE bool judge_tiles(tile_block *t, const ow_real *squares, int64_t columns) {
  ow_real norms[BLOCK];
  for (int64_t c = 0; c < columns; c += OW_LANES) put(norms + c, ow_sqrt(get(squares + c)));
  const unsigned all = (1 << ow_ceil_div(columns, LINE)) - 1;
  const int side = side_of(t->l);
  const ow_real *least_sums = t->products;
  bool has_passed = false;
  for (tile *each = t->tiles; each < t->tiles + t->count; each++, least_sums += BLOCK) {
    unsigned lines = 0;
    for (uint64_t c = 0; c < columns; c += OW_LANES) {
      ow_vi32 any = {0};
      for (int quad = 0; quad < side * side / 4; quad++) {
        const ow_vec least_sum = get(least_sums + quad * t->product_pitch + c);
        any |= (ow_vi32)needs_direct_sum(side, least_sum, get(norms + c), each->norm);
      }
      if (ow_any(any)) lines |= 1 << c / LINE;
    }
    each->refused = lines, has_passed |= lines != all;
  }
  return has_passed;
}

// A pixel of y, from a group's filter `column` on.
OW_INLINE ow_real *result_at(const tile_block *t, place at, int64_t column) {
  const ow_convolution *c = &t->l->conv;
  return (ow_real *)c->y.data + offset_of(&c->y, at) + t->group * c->outputs + column;
}

OW_OUTLINE void store_tiles(const tile_block *t, int64_t column, int64_t columns) {
  const ow_convolution *c = &t->l->conv;
  const int64_t down = c->axes[0].dilation * c->y.step[0];
  const int64_t across = c->axes[1].dilation * c->y.step[1], pitch = t->product_pitch;
  ow_real bias[BLOCK] = {0};
  if (c->bias)
    memcpy(bias, (ow_real *)c->bias + t->group * c->outputs + column, columns * sizeof(ow_real));
  const ow_real *from = t->products + t->l->quads * pitch;
  for (const tile *each = t->tiles; each < t->tiles + t->count; each++, from += BLOCK) {
    const tile_results results = {result_at(t, each->corner, column), down, across, each->height,
                                  each->width};
    if (side_of(t->l) == 2) transform_products(2, from, pitch, columns, bias, results);
    else transform_products(4, from, pitch, columns, bias, results);
  }
}

// The pixels of some refused tiles. They are summed together, to share a reading of the filters.
enum { MOST_REFUSED = 256 };
typedef struct {
  int64_t next;  // the first tile that is not yet listed
  int64_t count;
  place pixels[MOST_REFUSED];
  uint8_t lines[MOST_REFUSED];
} refusals;

// Lists the next ones, and returns whether there are any.
static bool list_refused(const tile_block *t, refusals *r) {
  const ow_axis *axes = t->l->conv.axes;
  const int64_t most = MOST_REFUSED - t->l->side * t->l->side;
  for (r->count = 0; r->next < t->count && r->count <= most; r->next++) {
    const tile *each = &t->tiles[r->next];
    for (int y = 0; each->refused && y < each->height; y++) {
      for (int x = 0; x < each->width; x++, r->count++) {
        r->pixels[r->count] = (place){each->corner.image, each->corner.y + y * axes[0].dilation,
                                      each->corner.x + x * axes[1].dilation};
        r->lines[r->count] = each->refused;
      }
    }
  }
  return r->count;
}

// Their direct sums have taken the place of the products, in rows that are `pitch` apart.
static void store_refused(const tile_block *t, const refusals *r, int64_t pitch, int64_t column,
                          int64_t columns) {
  for (int64_t k = 0; k < r->count; k++) {
    ow_real *to = result_at(t, r->pixels[k], column);
    for (int64_t c = 0; c < columns; c += OW_LANES) {
      if (r->lines[k] >> (column % BLOCK + c) / LINE & 1)
        ow_store(to, lanes_at(c, columns), get(t->products + k * pitch + c));
    }
  }
}

// The epilogue takes consecutive pixels: a line of some tiles, or all lines of a whole row of them.
static void finish_tiles(const tile_block *t, int64_t column, int64_t column_end) {
  const layer *l = t->l;
  const int64_t height = l->conv.axes[0].out, width = l->conv.axes[1].out;
  for (int64_t index = 0, run; index < t->count; index += run) {
    const tile *first = &t->tiles[index];
    const place at = first->corner;
    run = ow_min_i64(t->count - index, ow_ceil_div(width - at.x, l->side));
    const int64_t corner = (at.image * height + at.y) * width + at.x;
    const int64_t length = ow_min_i64(run * l->side, width - at.x);
    const int64_t lines = length == width ? first->height : 1;
    for (int64_t y = 0; y < first->height; y += lines)
      finish(l, corner + y * width, corner + y * width + length * lines, column, column_end);
  }
}

static void convolve_tiles(tile_block *t, int64_t column, int64_t columns) {
  const layer *l = t->l;
  multiply_points(t, l, 0, column, columns, 0, l->quads);
  if (judge_tiles(t, l->packed + squares_offset(l, t->group) + column, columns)) {
    multiply_points(t, l, 0, column, columns, l->quads, l->points);
    store_tiles(t, column, columns);
  }
  refusals r;
  for (r.next = 0; list_refused(t, &r);) {
    const block b = {0, r.count, column, column + columns};
    sum_directly(l, t->group, b, (destination){t->products, BLOCK, r.pixels});
    store_refused(t, &r, BLOCK, column, columns);
  }
}

static void winograd_blocks(void *context, int64_t begin, int64_t end) {
  enum { EPILOGUE_COLUMNS = 128 };
  const grid *g = context;
  const ow_convolution *c = &g->l->conv;
  tile tiles[MOST_TILES];
  tile_block t = tile_block_for(g->l, tiles, ow_ceil_div(g->rows.size, g->down));
  for (int64_t index = begin; index < end; index++) {
    const block b = block_at(g, index);
    take_tiles(&t, b.row, b.row_end - b.row);
    int64_t done = b.column;
    for (t.group = b.column / c->outputs; t.group * c->outputs < b.column_end; t.group++) {
      const block part = within_group(c, b, t.group);
      transform_tiles(&t);
      for (int64_t column = part.column; column < part.column_end; column += BLOCK) {
        const int64_t columns = ow_min_i64(BLOCK, part.column_end - column);
        convolve_tiles(&t, column, columns);
        const int64_t stop = t.group * c->outputs + column + columns;
        if (stop == b.column_end || (stop - done >= EPILOGUE_COLUMNS && stop % LINE == 0))
          finish_tiles(&t, done, stop), done = stop;
      }
    }
  }
}

// The whole of a layer without dilation.
static inline void run_winograd(const layer *l) {
  const extent filters = {l->filters, column_unit(&l->conv, BLOCK), l->filters, 8};
  const grid g = {l, {tile_count(l), 1, most_tiles(l), 12}, filters};
  run_grid(g, l->points * l->conv.inputs, winograd_blocks);
}

#endif
