// Strided copies, which let kernels see consecutive elements only.
#include "opwright/copy.h"

#include <string.h>

#include "opwright/pixels.h"
#include "runtime/base/threads.h"
#include "runtime/base/tiling.h"

// Transposes a square whose rows are 16 bytes long. Steps are in bytes.
OW_INLINE void transpose_square(char *to, int64_t to_step, const char *from, int64_t from_step,
                                int size) {
  ow_px rows[16];
  OW_UNROLLED(r, 16 / size) rows[r] = ow_px_load(from + r * from_step);
  ow_px_transpose(rows, size);
  OW_UNROLLED(r, 16 / size) ow_px_store(to + r * to_step, rows[r]);
}

// A rectangle to copy, with steps in bytes.
typedef struct {
  char *to;
  const char *from;
  int64_t rows, columns, to_row, to_column, from_row, from_column;
} rectangle;

OW_INLINE rectangle swap_axes(rectangle r) {
  return (rectangle){r.to,        r.from,   r.columns,     r.rows,
                     r.to_column, r.to_row, r.from_column, r.from_row};
}

OW_INLINE rectangle part(rectangle r, int64_t row, int64_t rows, int64_t column, int64_t columns) {
  r.to += row * r.to_row + column * r.to_column;
  r.from += row * r.from_row + column * r.from_column;
  r.rows = rows, r.columns = columns;
  return r;
}

OW_INLINE void copy_elements(rectangle r, int size) {
  if (r.columns < 8 && r.rows > r.columns) r = swap_axes(r);
  for (int64_t y = 0; y < r.rows; y++) {
    char *to = r.to + y * r.to_row;
    const char *from = r.from + y * r.from_row;
#pragma GCC unroll 4
    for (int64_t x = 0; x < r.columns; x++)
      memcpy(to + x * r.to_column, from + x * r.from_column, size);
  }
}

// Rows are consecutive on both sides. Short ones are not worth a call to memcpy.
OW_INLINE void copy_rows(rectangle r, int size) {
  int64_t bytes = r.columns * size;
  for (int64_t y = 0; y < r.rows; y++) {
    char *to = r.to + y * r.to_row;
    const char *from = r.from + y * r.from_row;
    if (bytes > 256) {
      memcpy(to, from, bytes);
    } else {
      for (int64_t at = 0; at < bytes - 16; at += 16) memcpy(to + at, from + at, 16);
      memcpy(to + bytes - 16, from + bytes - 16, 16);
    }
  }
}

OW_INLINE void fill_rows(rectangle r, int size) {
  int64_t bytes = r.columns * size;
  for (int64_t y = 0; y < r.rows; y++) {
    char *to = r.to + y * r.to_row, pattern[16];
#pragma GCC unroll 16
    for (int at = 0; at < 16; at += size) memcpy(pattern + at, r.from + y * r.from_row, size);
#pragma GCC unroll 4
    for (int64_t at = 0; at < bytes - 16; at += 16) memcpy(to + at, pattern, 16);
    memcpy(to + bytes - 16, pattern, 16);
  }
}

// The destination is consecutive along rows, and the source down columns.
OW_INLINE void transpose(rectangle r, int size) {
  const int side = 16 / size, line = 64 / size;
  int64_t rows = r.rows / side * side, columns = r.columns / side * side;
  // A cache line on either side is used up before the next is touched.
  for (int64_t left = 0; left < columns; left += line) {
    int64_t right = ow_min_i64(left + line, columns);
    for (int64_t y = 0; y < rows; y += side) {
      for (int64_t x = left; x < right; x += side) {
        transpose_square(r.to + y * r.to_row + x * size, r.to_row,
                         r.from + x * r.from_column + y * size, r.from_column, size);
      }
    }
  }
  if (columns < r.columns) copy_elements(part(r, 0, rows, columns, r.columns - columns), size);
  if (rows < r.rows) copy_elements(part(r, rows, r.rows - rows, 0, r.columns), size);
}

// The destination is consecutive. One wide store is cheaper than several narrow ones.
OW_INLINE void gather_rows(rectangle r, int size) {
  for (int64_t y = 0; y < r.rows; y++) {
    char *to = r.to + y * r.to_row;
    const char *from = r.from + y * r.from_row;
    int64_t x = 0;
    for (const int side = 16 / size; x + side <= r.columns; x += side) {
      char gathered[16];
      OW_UNROLLED(k, side) memcpy(gathered + k * size, from + (x + k) * r.from_column, size);
      memcpy(to + x * size, gathered, 16);
    }
    for (; x < r.columns; x++) memcpy(to + x * size, from + x * r.from_column, size);
  }
}

OW_INLINE void copy_sized(rectangle r, int size) {
  if (r.columns == 1 || (r.rows > 1 && r.to_column != size && r.to_row == size)) r = swap_axes(r);
  bool whole_vectors = r.to_column == size && r.columns * size >= 16;
  if (whole_vectors && r.from_column == size) copy_rows(r, size);
  else if (whole_vectors && r.from_column == 0) fill_rows(r, size);
  else if (whole_vectors && r.from_row == size) transpose(r, size);
  else if (whole_vectors && size >= 4) gather_rows(r, size);
  else copy_elements(r, size);
}

void ow_copy_2d(void *to, const int64_t to_stride[2], const void *from,
                const int64_t from_stride[2], int64_t rows, int64_t columns, int itemsize) {
  if (rows == 0 || columns == 0) return;
  rectangle r = {to,
                 from,
                 rows,
                 columns,
                 to_stride[0] * itemsize,
                 to_stride[1] * itemsize,
                 from_stride[0] * itemsize,
                 from_stride[1] * itemsize};
  switch (itemsize) {
    case 1: copy_sized(r, 1); break;
    case 2: copy_sized(r, 2); break;
    case 4: copy_sized(r, 4); break;
    default: copy_sized(r, 8); break;
  }
}

typedef struct {
  const ow_tensor *to, *from;
  ow_space space;
  ow_tiling tiling;
} copy_job;

static void copy_tiles(void *context, int64_t begin, int64_t end) {
  const copy_job *job = context;
  const ow_space *space = &job->space;
  int outer = space->ndim - 2, size = job->to->itemsize;
  const int64_t *to = space->stride[0] + outer, *from = space->stride[1] + outer;
  for (int64_t index = begin; index < end; index++) {
    ow_tile_place place;
    ow_find_tile(&place, space, &job->tiling, index);
    ow_copy_2d((char *)job->to->data + place.offset[0] * size, to,
               (char *)job->from->data + place.offset[1] * size, from, place.rows, place.columns,
               size);
  }
}

void ow_copy(const ow_tensor *to, const ow_tensor *from) {
  if (ow_numel(to) == 0) return;
  copy_job job = {.to = to, .from = from, .space.ndim = to->ndim};
  memcpy(job.space.shape, to->shape, sizeof to->shape);
  ow_space_add(&job.space, to, to->ndim);
  ow_space_add(&job.space, from, from->ndim);
  ow_space_simplify(&job.space, 0, 2);
  bool transposed = ow_space_pair_transposed(&job.space);
  job.tiling = ow_tiling_of(&job.space, 16384 / to->itemsize, transposed ? 64 : 1);
  int64_t tile_bytes = job.tiling.rows * job.tiling.columns * to->itemsize;
  ow_parallel_for(job.tiling.count, OW_GRAIN_BYTES / tile_bytes, copy_tiles, &job);
}
