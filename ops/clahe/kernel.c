// `measure` makes each tile's table from its clipped histogram. `kernel` then mixes, for each
// element, the entries of the four tiles around it. Those are first packed into one word for each
// cell and level, so that an element takes one look-up, and the mixing is done on vectors.
#include "ops/histogram/counting.h"
#include "opwright/image/arithmetic.h"
#include "tiling.h"

enum { CHUNK = 8 * OW_PX_BYTES, FLOATS = OW_PX_BYTES / sizeof(float) };

typedef uint8_t table[LEVELS];

typedef struct {
  tiling tiles;
  table *tables;  // by channel, row and column
  // For each element of a row: where the words of its cell and channel start, and its weight.
  int32_t *starts;
  float *weights;
} plan;

// The tables grow with the grid, so they are in the plan.
typedef struct {
  char nothing;
} statistic;

OW_KERNEL const void *prepare(ow_image x, double clip_limit, ow_ints grid, ow_image out) {
  const tiling tiles = tiling_of(x.height, x.width, grid.items[0], grid.items[1], clip_limit);
  const int64_t length = x.width * x.channels;
  plan *p = ow_scratch(plan, 1);
  *p = (plan){tiles, ow_scratch(table, 4 * tiles.down.count * tiles.across.count),
              ow_scratch(int32_t, length), ow_scratch(float, length + OW_PX_BYTES)};
  for (int column = 0, at = 0; column < x.width; column++) {
    const position own = position_of(column, tiles.across);
    for (int c = 0; c < x.channels; c++, at++)
      p->starts[at] = (own.cell * x.channels + c) * LEVELS, p->weights[at] = own.weight;
  }
  memset(p->weights + length, 0, OW_PX_BYTES * sizeof(float));
  return p;
}

OW_KERNEL uint8_t *table_of(const plan *p, int channel, int row, int column) {
  return p->tables[(channel * p->tiles.down.count + row) * p->tiles.across.count + column];
}

// What is clipped is shared among all levels, and the remainder goes to evenly spaced ones.
OW_KERNEL void make_table(uint8_t *restrict to, int32_t *restrict counts, tiling tiles) {
  int excess = tiles.area;
  for (int v = 0; v < LEVELS; v++) {
    counts[v] = counts[v] < tiles.limit ? counts[v] : tiles.limit;
    excess -= counts[v];
  }
  const int share = excess / LEVELS, remainder = excess % LEVELS;
  for (int k = 0; k < remainder; k++) counts[k * (LEVELS / remainder)]++;
  int running = 0;
  OW_UNROLL
  for (int v = 0; v < LEVELS; v++) counts[v] = running += counts[v];
  for (int v = 0; v < LEVELS; v++) to[v] = rounded((counts[v] + share * (v + 1)) * tiles.scale);
}

// A tile that reaches past the image is a copy, in `room`.
OW_KERNEL ow_image tile_of(ow_image x, tiling tiles, int row, int column, uint8_t *room) {
  const int top = row * tiles.down.size, left = column * tiles.across.size;
  ow_image tile = {room, tiles.down.size, tiles.across.size, x.channels};
  if (top + tile.height <= x.height && left + tile.width <= x.width) {
    tile.data = (uint8_t *)ow_image_row(x, top) + left * x.channels, tile.pitch = x.pitch;
    return tile;
  }
  tile.pitch = tile.width * x.channels;
  const int inside = ow_max_i64(ow_min_i64(x.width - left, tile.width), 0);
  for (int y = 0; y < tile.height; y++) {
    const uint8_t *from = ow_image_row(x, reflected(top + y, x.height));
    uint8_t *to = ow_image_row(tile, y);
    if (inside) memcpy(to, from + left * x.channels, inside * x.channels);
    for (int k = inside; k < tile.width; k++) {
      const uint8_t *pixel = from + reflected(left + k, x.width) * x.channels;
      for (int c = 0; c < x.channels; c++) to[k * x.channels + c] = pixel[c];
    }
  }
  return tile;
}

// A band takes the same share of the tiles as it has of the rows.
OW_KERNEL void measure(ow_band band, ow_image x, double clip_limit, ow_ints grid, statistic *part) {
  const plan *p = band.plan;
  const int columns = p->tiles.across.count, count = p->tiles.down.count * columns;
  uint8_t *room = ow_scratch(uint8_t, (int64_t)p->tiles.area *x.channels);
  for (int k = band.begin * count / x.height; k < band.end * count / x.height; k++) {
    _Alignas(64) uint32_t counts[4][LEVELS];
    count_levels(tile_of(x, p->tiles, k / columns, k % columns, room), counts);
    for (int c = 0; c < x.channels; c++) {
      make_table(table_of(p, x.first_channel + c, k / columns, k % columns), (int32_t *)counts[c],
                 p->tiles);
    }
  }
}

OW_KERNEL void merge(statistic *total, const statistic *later) {}

// The bytes of a word are from the upper left, upper right, lower left and lower right tile.
OW_OUTLINE void pack_cells(uint32_t *restrict words, const plan *p, ow_image x, int row) {
  const int above = tile_before(row), below = tile_after(row, p->tiles.down);
  for (int cell = 0; cell <= p->tiles.across.count; cell++) {
    const int left = tile_before(cell), right = tile_after(cell, p->tiles.across);
    for (int c = x.first_channel; c < x.first_channel + x.channels; c++, words += LEVELS) {
      const uint8_t *a = table_of(p, c, above, left), *b = table_of(p, c, above, right);
      const uint8_t *d = table_of(p, c, below, left), *e = table_of(p, c, below, right);
      for (int v = 0; v < LEVELS; v++) words[v] = a[v] | b[v] << 8 | d[v] << 16 | e[v] << 24;
    }
  }
}

OW_KERNEL ow_px_f32 entries(ow_px_u32 words, int byte) {
  return __builtin_convertvector((ow_px_i32)(words >> 8 * byte & 255), ow_px_f32);
}

// One vector of results, from four of words.
OW_KERNEL ow_px mix(const uint32_t *words, const float *weights, float down) {
  ow_px_i32 levels[4];
  OW_UNROLLED(k, 4) {
    const ow_px_u32 own = (ow_px_u32)ow_px_load(words + k * FLOATS);
    const ow_px_f32 across = (ow_px_f32)ow_px_load(weights + k * FLOATS);
    const ow_px_f32 upper = MIXED(entries(own, 0), entries(own, 1), across);
    const ow_px_f32 lower = MIXED(entries(own, 2), entries(own, 3), across);
    levels[k] = ow_px_round(MIXED(upper, lower, down));
  }
  const ow_px first = ow_px_straighten((ow_px)ow_px_pack_i16(levels[0], levels[1]));
  const ow_px second = ow_px_straighten((ow_px)ow_px_pack_i16(levels[2], levels[3]));
  return ow_px_straighten(ow_px_pack_u8((ow_px_i16)first, (ow_px_i16)second));
}

OW_KERNEL void kernel(ow_band band, const statistic *total, ow_image x, double clip_limit,
                      ow_ints grid, ow_image out) {
  const plan *p = band.plan;
  const int length = x.width * x.channels;
  uint32_t *cells = ow_scratch(uint32_t, (p->tiles.across.count + 1) * x.channels * LEVELS);
  _Alignas(64) uint32_t words[CHUNK] = {0};
  for (int y = band.begin, packed = -1; y < band.end; y++) {
    const position own = position_of(y, p->tiles.down);
    if (own.cell != packed) pack_cells(cells, p, x, packed = own.cell);
    for (int at = 0; at < length; at += CHUNK) {
      const int count = ow_min_i64(length - at, CHUNK);
      const uint8_t *from = (const uint8_t *)ow_image_row(x, y) + at;
      uint8_t *to = (uint8_t *)ow_image_row(out, y) + at;
      const int32_t *starts = p->starts + at;
      const float *weights = p->weights + at;
      OW_UNROLL
      for (int k = 0; k < count; k++) words[k] = cells[(uint32_t)starts[k] + from[k]];
      for (int k = 0; k < count; k += OW_PX_BYTES) {
        const ow_px levels = mix(words + k, weights + k, own.weight);
        if (count - k >= OW_PX_BYTES) ow_px_store(to + k, levels);
        else memcpy(to + k, (ow_px[]){levels}, count - k);
      }
    }
  }
}
