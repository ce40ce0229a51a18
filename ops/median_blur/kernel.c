// The median of a square window, by the algorithm that is quickest for its size:
//
//   3 and 5    sorting networks, on a vector of windows           sorting_networks.h, tiles.h
//   7 to 11    a binary search over the median's bits, likewise   tiles.h
//   larger     Perreault and Hebert's sliding histograms          histograms.h
//
// For the first two, rows are copied to a ring buffer as ordered keys with margins, unless they
// will do as they are.
#include "histograms.h"
#include "tiles.h"

// Up to this size, counting a vector of windows is quicker than keeping histograms.
enum { LARGEST_COUNTED = 11 };

// In a row of this many bytes, it pays to copy only the ends.
enum { WIDE_BYTES = 1536 };

// Some columns of a band. Tiles may overhang the band, and write those rows to a spare line.
typedef struct {
  ow_stretch stretch;
  bool copies;
  void **lines, **results;
  int64_t length;
} strip;

static strip strip_of(ow_band band, void **rows, int64_t height, int size, int tile_rows,
                      int64_t left, int64_t right, ow_image out) {
  strip s = {ow_stretch_of(out, left - size / 2, right + size / 2, OW_BORDER_REPLICATE),
             .length = (right - left) * out.channels};
  s.copies = s.stretch.outside > 0;
  s.lines = ow_ring(height + size - 1, s.copies ? tile_rows + size - 1 : 1,
                    s.stretch.length * sizeof(ow_t));
  for (int64_t r = 0; r < height + size - 1 && !s.copies; r++)
    s.lines[r] = (ow_t *)rows[r] + s.stretch.first;
  s.results = ow_ring(height, 1, s.length * sizeof(ow_t));
  for (int64_t y = band.begin; y < band.end; y++)
    s.results[y - band.begin] = (ow_t *)ow_image_row(out, y) + left * out.channels;
  return s;
}

OW_KERNEL void read_keys(ow_key *line, const ow_t *row, ow_stretch s, ow_key flipped) {
  OW_COVER(i, s.inside)
  ow_store_keys(line + s.lead, i, ow_keys_of(ow_load(row + s.first, i)) ^ flipped);
  ow_fill_margins(line, line + s.lead - s.first, s, sizeof *line);
}

static void median_of_tiles(ow_band band, ow_image x, int size, ow_image out) {
  const bool counts = sizeof(ow_t) == 1 && size > 5;
  const int tile_rows = size == 5 ? LONG_WALK : SHORT_WALK;
  const int64_t wanted = band.end - band.begin, height = ow_round_up(wanted, SHORT_WALK);
  void **rows = ow_bordered_rows(x, band.begin - size / 2,
                                 band.begin + height + size / 2 + SHORT_WALK, OW_BORDER_REPLICATE);
  const int count = !OW_FLOATING && !counts && ow_row_bytes(x) >= WIDE_BYTES ? 3 : 1;
  const int64_t end = ow_ceil_div(OW_LANES, x.channels),
                cuts[] = {0, count > 1 ? end : x.width, x.width - end, x.width};
  strip strips[3];
  for (int k = 0; k < count; k++)
    strips[k] = strip_of(band, rows, height, size, tile_rows, cuts[k], cuts[k + 1], out);
  for (int64_t y = 0; y < height; y += tile_rows) {
    const int64_t bottom = ow_min_i64(y + tile_rows, height);
    for (const strip *s = strips; s < strips + count; s++) {
      for (int64_t r = y ? y + size - 1 : 0; s->copies && r < bottom + size - 1; r++)
        read_keys(s->lines[r], rows[r], s->stretch, counts ? 128 : 0);
      const tile t = {s->lines + y, s->results + y, rows + bottom + size - 1,
                      bottom - y,   x.channels,     s->length};
      if (counts) binary_search(t, size);
      else if (size == 3) network_3x3(t);
      else network_5x5(t);
    }
  }
}

OW_KERNEL void kernel(ow_band band, ow_image x, int64_t ksize, ow_image out) {
  if (ksize == 1) ow_copy_rows(band, x, out);
  else if (sizeof(ow_t) == 1 && ksize > LARGEST_COUNTED) median_of_histograms(band, x, ksize, out);
  else median_of_tiles(band, x, ksize, out);
}
