// An erosion or a dilation that gives one row after another: first down, then across.
#ifndef OPS_MORPHOLOGY_FILTER_H_
#define OPS_MORPHOLOGY_FILTER_H_

#include "extremes.h"
#include "modes.h"

// Across, spans grow this many times in each round, until a few of them cover the rectangle.
enum { RADIX = 3 };

typedef struct {
  bool highest;
  int height, width, channels;  // the rectangle's, and the image's channels
  int64_t length;               // of a row, in elements
  ow_key *line;                 // a row's extremes down, with room for margins
  // Tall rectangles go in blocks of up to `height` rows (van Herk, 1992; Gil and Werman, 1993). A
  // row's window is a suffix of the block's first window, and the prefix of the rows after that.
  void **suffixes, *prefix;
  int in_block;
  int64_t rows_left;
  int lead, trail;                       // the margins, in elements
  const ow_t *next_read, *next_written;  // the rows to fetch in the rounds across, and down
} filter;

static filter filter_for(ow_image x, extent down, extent across, int64_t rows, bool highest) {
  filter f = {highest,
              down.before + 1 + down.after,
              across.before + 1 + across.after,
              x.channels,
              x.width * x.channels,
              .rows_left = rows,
              .lead = across.before * x.channels,
              .trail = across.after * x.channels};
  const int room = ow_round_up(f.lead, OW_LANES);
  f.line = ow_scratch(ow_key, room + f.length + f.trail + BLOCK + OW_LANES) + room;
  if (f.height > MOST_LINES) {
    f.suffixes = ow_ring(f.height, rows, ow_row_bytes(x));
    f.prefix = ow_scratch_line(ow_row_bytes(x));
  }
  return f;
}

OW_KERNEL void extreme_of_two(const filter *f, void *to, void *a, void *b) {
  extreme(to, (void *[]){a, b}, 2, f->length, f->highest, false, f->next_written);
}

static void vertical_pass(filter *f, void *const *window) {
  if (f->height <= MOST_LINES)
    return extreme(f->line, window, f->height, f->length, f->highest, false, f->next_written);
  const int last = f->height - 1;
  if (f->in_block == 0) {
    void *end = window[last];
    for (int k = last; k >= 0; k--) {
      void *to = k ? f->suffixes[ow_min_i64(k, f->rows_left - 1)] : f->line;
      extreme_of_two(f, to, end, window[k]);
      end = to;
    }
  } else {
    extreme_of_two(f, f->prefix, f->in_block == 1 ? window[last] : f->prefix, window[last]);
    extreme_of_two(f, f->line, f->suffixes[f->in_block], f->prefix);
  }
  f->in_block = f->in_block < last ? f->in_block + 1 : 0;
  f->rows_left--;
}

// The margins get the key that never wins.
OW_KERNEL void clear_margins(const filter *f) {
  const ow_keys identity = f->highest ? (ow_keys){0} : ~(ow_keys){0};
  for (int k = 0; k < f->lead; k += OW_LANES)
    ow_store_keys(f->line, (ow_index){-k - OW_LANES, OW_LANES}, identity);
  for (int k = 0; k < f->trail; k += OW_LANES)
    ow_store_keys(f->line, (ow_index){f->length + k, OW_LANES}, identity);
}

static void horizontal_pass(const filter *f, void *to, bool as_pixels) {
  ow_key *start = f->line - f->lead;
  void *taps[MOST_LINES];
  int span = 1;  // each element is the extreme of this many pixels, from its own on
  for (; span * MOST_LINES < f->width; span *= RADIX) {
    for (int k = 0; k < RADIX; k++) taps[k] = start + k * span * f->channels;
    const int64_t needed = f->length + (f->width - span * RADIX) * f->channels;
    extreme(start, taps, RADIX, ow_round_up(needed, BLOCK), f->highest, false, f->next_read);
  }
  int count = 0;
  for (int at = 0; at < f->width; at += span)
    taps[count++] = start + ow_min_i64(at, f->width - span) * f->channels;
  extreme(to, taps, count, f->length, f->highest, as_pixels, f->next_read);
}

// The next row, from the rows of keys that its rectangle spans.
static void filter_row(filter *f, void *to, void *const *window, bool as_pixels,
                       const ow_t *next_read, const ow_t *next_written) {
  f->next_read = next_read, f->next_written = next_written;
  vertical_pass(f, window);
  clear_margins(f);
  horizontal_pass(f, to, as_pixels);
}

#endif
