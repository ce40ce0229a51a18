// Union-find on runs: stretches of non-zero pixels in a row, which are found in words of bits.
//
// `measure` joins the runs that touch within a band, and `merge` those that touch between bands. A
// set's root is its first run, so numbering the roots in order numbers the components by their
// first pixels. `kernel` then gives each pixel the label of its run.
#include "opwright/kernel.h"

enum { WORD = 64, LANES = OW_LANES_F32 };

typedef struct {
  int32_t begin, end;
} run_numbers;

typedef struct {
  int64_t height, words;  // of a row
  bool diagonals;
  uint64_t *bits;
  run_numbers *runs;  // of each row. They start at 1, and a band's are consecutive.
  int32_t *parents;   // of each run; in the end, its label
} plan;

typedef struct {
  const plan *plan;
  int64_t begin, end;  // the rows that are joined
  int32_t components;  // once those are all
} statistic;

OW_KERNEL int64_t most_runs(int64_t width) { return (width + 1) / 2; }

OW_KERNEL const void *prepare(ow_image x, int64_t connectivity, ow_image labels, int32_t *count) {
  const int64_t words = ow_ceil_div(x.width, WORD);
  plan *p = ow_scratch(plan, 1);
  *p = (plan){x.height,
              words,
              connectivity == 8,
              ow_scratch(uint64_t, x.height *words),
              ow_scratch(run_numbers, x.height),
              ow_scratch(int32_t, 1 + x.height * most_runs(x.width) + LANES)};
  return p;
}

// A bit for each of WORD pixels that is not zero.
OW_KERNEL uint64_t bits_of(const uint8_t *pixels) {
#ifdef OW_TARGET_AVX512
  const __m512i all = _mm512_loadu_si512(pixels);
  return _mm512_test_epi8_mask(all, all);
#elif defined(OW_TARGET_AVX2)
  const uint64_t low =
      (uint32_t)_mm256_movemask_epi8((__m256i)(ow_load(pixels, ((ow_index){0, 32})) == 0));
  const uint64_t high =
      (uint32_t)_mm256_movemask_epi8((__m256i)(ow_load(pixels, ((ow_index){32, 32})) == 0));
  return ~(low | high << 32);
#else
  uint64_t bits = 0;
  OW_UNROLLED(k, WORD / OW_LANES) {
    const ow_vec flags = (ow_vec)(ow_load(pixels, ((ow_index){k * OW_LANES, OW_LANES})) != 0) & 1;
    // The product gathers the low bits of eight bytes in its top byte.
    OW_UNROLLED(j, 2) bits |= ((ow_vu64)flags)[j] * 0x0102040810204080 >> 56 << (16 * k + 8 * j);
  }
  return bits;
#endif
}

// The bits of the left neighbours of a word's pixels.
OW_KERNEL uint64_t to_the_left(const uint64_t *row, int64_t w) {
  return row[w] << 1 | (w ? row[w - 1] >> (WORD - 1) : 0);
}

OW_KERNEL uint64_t run_starts(const uint64_t *row, int64_t w) {
  return row[w] & ~to_the_left(row, w);
}

// Returns the number of runs.
OW_KERNEL int32_t pack_row(uint64_t *bits, const uint8_t *pixels, int64_t width) {
  int32_t runs = 0;
  for (int64_t w = 0; w * WORD < width; w++) {
    if (width - w * WORD >= WORD) {
      bits[w] = bits_of(pixels + w * WORD);
    } else if (w) {
      bits[w] = bits_of(pixels + width - WORD) >> (WORD - width % WORD);
    } else {
      uint8_t padded[WORD] = {0};
      bits[w] = bits_of(memcpy(padded, pixels, width));
    }
    runs += __builtin_popcountll(run_starts(bits, w));
  }
  return runs;
}

// Most paths are short, and the first steps take no branch. Longer ones are halved.
OW_KERNEL int32_t root_of(int32_t *parents, int32_t run) {
  run = parents[parents[run]];
  while (parents[run] != run) {
    parents[run] = parents[parents[run]];
    run = parents[run];
  }
  return run;
}

// Joins the runs of row `y` to those above. Two runs touch if one starts within the other, or,
// with diagonals, just past its end.
OW_OUTLINE void join_rows(const plan *p, int64_t y) {
  const uint64_t *below = p->bits + y * p->words, *above = below - p->words;
  const uint64_t diagonals = p->diagonals ? UINT64_MAX : 0;
  int32_t *parents = p->parents, upper = p->runs[y - 1].begin - 1, lower = p->runs[y].begin - 1;
  for (int64_t w = 0; w < p->words; w++) {
    const uint64_t upper_starts = run_starts(above, w), lower_starts = run_starts(below, w);
    uint64_t contacts = (upper_starts & (below[w] | (to_the_left(below, w) & diagonals))) |
                        (lower_starts & (above[w] | (to_the_left(above, w) & diagonals)));
    for (; contacts; contacts &= contacts - 1) {
      const uint64_t so_far = contacts ^ (contacts - 1);
      const int32_t run = lower + __builtin_popcountll(lower_starts & so_far);
      const int32_t a = root_of(parents, upper + __builtin_popcountll(upper_starts & so_far));
      const int32_t b = root_of(parents, run);
      parents[a] = parents[b] = parents[run] = a < b ? a : b;
    }
    upper += __builtin_popcountll(upper_starts), lower += __builtin_popcountll(lower_starts);
  }
}

// Once all rows are joined, replaces parents by labels. A parent is never after its child.
OW_OUTLINE void number_if_complete(statistic *s) {
  const plan *p = s->plan;
  if (s->end - s->begin < p->height) return;
  int32_t *parents = p->parents, components = 0;
  for (int64_t y = 0; y < p->height; y++) {
    for (int32_t run = p->runs[y].begin, end = p->runs[y].end; run < end; run++) {
      const int32_t parent = parents[run];
      parents[run] = components += parent == run;  // which a root reads back
      parents[run] = parents[parent];
    }
  }
  s->components = components;
}

OW_KERNEL void measure(ow_band band, ow_image x, int64_t connectivity, statistic *part) {
  const plan *p = band.plan;
  int32_t next = 1 + band.begin * most_runs(x.width);
  for (int64_t y = band.begin; y < band.end; y++) {
    const int32_t end = next + pack_row(p->bits + y * p->words, ow_image_row(x, y), x.width);
    p->runs[y] = (run_numbers){next, end};
    for (; next < end; next++) p->parents[next] = next;
    if (y > band.begin) join_rows(p, y);
  }
  *part = (statistic){p, band.begin, band.end};
  number_if_complete(part);
}

OW_KERNEL void merge(statistic *total, const statistic *later) {
  join_rows(total->plan, later->begin);
  total->end = later->end;
  number_if_complete(total);
}

OW_KERNEL ow_vu32 lane_bits(void) {
  ow_vu32 bits;
  OW_UNROLLED(k, LANES) bits[k] = 1 << k;
  return bits;
}

// The labels of LANES pixels, at most 16. `labels` points to that of the last run before them.
OW_KERNEL ow_vu32 label_pixels(const int32_t *labels, uint32_t starts) {
  // Each lane counts the starts up to its pixel: in pairs, which have one at most, and in fours.
  ow_vu32 passed = starts & (2 * lane_bits() - 1);
  passed = (passed | passed >> 1) & 0x5555;
  passed = ((passed + (passed >> 2)) & 0x3333) * 0x1111 >> 12 & 15;
  return __builtin_shuffle((ow_vu32)ow_load_lanes(labels, LANES, sizeof *labels), passed);
}

// The first `count` pixels of a word.
OW_KERNEL void label_word(int32_t *to, int count, const int32_t *labels, uint64_t bits,
                          uint64_t starts) {
  OW_UNROLLED(k, WORD / LANES) {
    if (k * LANES >= count) break;
    const uint32_t own = starts >> k * LANES & ((1 << LANES) - 1);
    const ow_vu32 is_set = (ow_vu32)(((uint32_t)(bits >> k * LANES) & lane_bits()) != 0);
    ow_store_lanes(to + k * LANES, ow_min_i64(count - k * LANES, LANES), sizeof *to,
                   (ow_vu8)(label_pixels(labels, own) & is_set));
    labels += __builtin_popcount(own);
  }
}

OW_KERNEL void kernel(ow_band band, const statistic *total, ow_image x, int64_t connectivity,
                      ow_image labels, int32_t *count) {
  const plan *p = band.plan;
  if (band.begin == 0) *count = total->components + 1;
  for (int64_t y = band.begin; y < band.end; y++) {
    const uint64_t *bits = p->bits + y * p->words;
    const int32_t *before = p->parents + p->runs[y].begin - 1;
    int32_t *to = ow_image_row(labels, y);
    for (int64_t w = 0, left = x.width; left > 0; w++, left -= WORD, to += WORD) {
      const uint64_t starts = run_starts(bits, w);
      if (left < WORD) label_word(to, left, before, bits[w], starts);
      else if (starts) label_word(to, WORD, before, bits[w], starts);
      else label_word(to, WORD, before, bits[w], 0);
      before += __builtin_popcountll(starts);
    }
  }
}
