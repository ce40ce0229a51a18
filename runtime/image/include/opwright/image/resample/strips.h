// Transposes a strip of rows, so that each vector holds one channel of one column, and back.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_STRIPS_H_
#define OPWRIGHT_IMAGE_RESAMPLE_STRIPS_H_

#include "opwright/pixels.h"

// A tile is one segment of each of the STRIP rows, and transposes to TILE vectors. A call moves a
// cache line of each row at most.
enum {
  STRIP = OW_PX_BYTES / sizeof(ow_t),
  TILE = OW_SEGMENT_BYTES / sizeof(ow_t),
  CACHE_LINE = 64
};

// Hardware prefetchers do not follow so many rows at once. Each tile does a quarter of them.
OW_KERNEL void prefetch_strip(char *const *rows, int64_t at) {
  rows += (at / OW_SEGMENT_BYTES & 3) * (STRIP / 4);
  OW_UNROLLED(k, STRIP / 4) __builtin_prefetch(rows[k] + at + 2 * CACHE_LINE);
}

OW_OUTLINE void read_tile(ow_px *restrict columns, char *const *rows, int64_t at) {
  ow_px v[TILE];
  OW_UNROLLED(k, TILE) v[k] = ow_px_load_rows(rows + k, TILE, at);
  ow_px_transpose(v, sizeof(ow_t));
  OW_UNROLLED(k, TILE) columns[k] = v[k];
}

OW_OUTLINE void write_tile(char *const *restrict rows, const ow_px *columns, int64_t at) {
  ow_px v[TILE];
  OW_UNROLLED(k, TILE) v[k] = columns[k];
  ow_px_transpose(v, sizeof(ow_t));
  OW_UNROLLED(k, TILE) ow_px_store_rows(rows + k, TILE, at, v[k]);
}

// Staging holds RUN calls' worth of each row, in lines that are an odd number of cache lines apart.
enum { RUN = 16 };

// A line for each row, through which bytes pass when tiles cannot reach the rows themselves.
typedef struct {
  _Alignas(CACHE_LINE) char lines[STRIP][(RUN + 1) * CACHE_LINE];
  char *rows[STRIP];
} staging;

OW_KERNEL staging *new_staging(void) {
  staging *s = ow_scratch(staging, 1);
  for (int k = 0; k < STRIP; k++) s->rows[k] = memset(s->lines[k], 0, CACHE_LINE);
  return s;
}

// Rows that lie a multiple of 2 KiB apart share two sets of the L1 cache at most, so that each tile
// would evict the lines of the one before it.
OW_KERNEL bool rows_collide(char *const *rows) {
  return STRIP > 8 && ((uintptr_t)rows[1] - (uintptr_t)rows[0]) % 2048 == 0;
}

// The end of a row may cut a tile short.
OW_KERNEL bool needs_staging(char *const *rows, int64_t bytes) {
  return bytes % OW_SEGMENT_BYTES || rows_collide(rows);
}

// Whole tiles have a constant size, which spares each row a call.
OW_KERNEL void copy_lines(char *const *to, int64_t to_offset, char *const *from,
                          int64_t from_offset, int64_t bytes) {
  for (int k = 0; k < STRIP; k++) {
    char *line = to[k] + to_offset;
    const char *source = from[k] + from_offset;
    if (bytes == CACHE_LINE) memcpy(line, source, CACHE_LINE);
    else if (bytes == 3 * OW_SEGMENT_BYTES) memcpy(line, source, 3 * OW_SEGMENT_BYTES);
    else memcpy(line, source, bytes);
  }
}

// Colliding rows are staged a run at a time, one row after another, as prefetchers like it. Each
// tile then prefetches its share of the next run: all at once, the requests would stall.
OW_KERNEL void read_colliding(ow_px *columns, char *const *rows, int64_t from, int64_t step,
                              int64_t end, staging *s) {
  enum { ROWS = STRIP / RUN, SHARE = RUN * OW_SEGMENT_BYTES };
  const int64_t turn = (uint32_t)from / (uint32_t)step % RUN, run = RUN * step;
  if (turn == 0) copy_lines(s->rows, 0, rows, from, ow_min_i64(run, end - from));
  const int64_t bytes = ow_min_i64(step, end - from), next = from - turn * step + run;
  for (int64_t at = 0; at < bytes; at += OW_SEGMENT_BYTES, columns += TILE) {
    for (int k = turn * ROWS; k < (turn + 1) * ROWS; k++) {
#pragma GCC unroll 4
      for (int last = CACHE_LINE - 1; last < SHARE; last += CACHE_LINE) {
        __builtin_prefetch(rows[k] + next + at * RUN + last);
      }
    }
    read_tile(columns, s->rows, turn * step + at);
  }
}

// Reads `step` bytes of each row from offset `from`, or up to `end`. Calls must walk along the rows
// from their start.
static void read_columns(ow_px *columns, char *const *rows, int64_t from, int64_t step, int64_t end,
                         staging *s) {
  if (rows_collide(rows)) {
    read_colliding(columns, rows, from, step, end, s);
    return;
  }
  const int64_t bytes = ow_min_i64(step, end - from);
  const bool staged = needs_staging(rows, bytes);
  if (staged) copy_lines(s->rows, 0, rows, from, bytes);
  for (int64_t at = 0; at < bytes; at += OW_SEGMENT_BYTES, columns += TILE) {
    prefetch_strip(rows, from + at);
    read_tile(columns, staged ? s->rows : rows, staged ? at : from + at);
  }
}

static void write_columns(char *const *rows, const ow_px *columns, int64_t to, int64_t bytes,
                          staging *s) {
  const bool staged = needs_staging(rows, bytes);
  for (int64_t at = 0; at < bytes; at += OW_SEGMENT_BYTES, columns += TILE) {
    write_tile(staged ? s->rows : rows, columns, staged ? at : to + at);
  }
  if (staged) copy_lines(rows, to, s->rows, 0, bytes);
}

#endif
