// The elementwise driver: broadcasting, strides and threads.
//
// The last two dimensions are cut into tiles. A tensor whose elements are consecutive along a
// tile's rows is used where it lies; any other goes through a buffer that stays in the first-level
// cache.
#include "opwright/kinds/elementwise.h"

#include <string.h>

#include "internal.h"

// Short rows are joined into one run, or their ends would be most of the work. It pays for longer
// ones too if all that must be buffered is a broadcast row, since that is packed only once.
enum {
  TILE_BYTES = 8192,
  SHORT_ROW_BYTES = 64,
  SHORT_BROADCAST_BYTES = 1024,
  TRANSPOSED_ROWS = 32
};

typedef struct {
  const ow_call *call;
  ow_space space;
  int64_t tile_rows, tile_columns, tiles_down, tiles_across;
  uint32_t repeated;
  bool joined, buffered[OW_MAX_TENSORS];
} job;

// What an input's buffer holds, so that a broadcast value is packed only once.
typedef struct {
  const char *source;
  int64_t rows, columns;
} contents;

static void run_tiles(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  const ow_call *call = j->call;
  const ow_space *space = &j->space;
  int outer = space->ndim - 2, inputs = call->op->input_count;
  char *buffers[OW_MAX_TENSORS], *home[OW_MAX_TENSORS];
  contents held[OW_MAX_TENSORS];
  for (int t = 0; t < space->count; t++) {
    held[t] = (contents){0};
    if (j->buffered[t])
      buffers[t] = ow_scratch_bytes(j->tile_rows * j->tile_columns, call->tensors[t].itemsize);
  }

  for (int64_t index = begin, at[OW_MAX_TENSORS]; index < end; index++) {
    int64_t x = index % j->tiles_across * j->tile_columns, band = index / j->tiles_across;
    int64_t y = band % j->tiles_down * j->tile_rows;
    int64_t rows = ow_min_i64(j->tile_rows, space->shape[outer] - y);
    int64_t columns = ow_min_i64(j->tile_columns, space->shape[outer + 1] - x);
    const int64_t packed[2] = {columns, 1};
    ow_space_offsets(space, outer, band / j->tiles_down, at);
    ow_tile tile;
    tile.repeated = j->repeated;
    tile.rows = j->joined ? 1 : rows;
    tile.length = j->joined ? rows * columns : columns;
    for (int t = 0; t < space->count; t++) {
      const int64_t *stride = space->stride[t] + outer;
      int size = call->tensors[t].itemsize;
      home[t] = (char *)call->tensors[t].data + (at[t] + y * stride[0] + x * stride[1]) * size;
      tile.data[t] = j->buffered[t] ? buffers[t] : home[t];
      tile.step[t] = (j->buffered[t] ? columns : stride[0]) * size;
      if (!j->buffered[t] || t >= inputs) continue;
      if (held[t].source == home[t] && held[t].rows == rows && held[t].columns == columns) continue;
      ow_copy_2d(buffers[t], packed, home[t], stride, rows, columns, size);
      held[t] = (contents){home[t], rows, columns};
    }
    ((const ow_elementwise_kernel *)call->kernel)->tile(call, &tile);
    for (int t = inputs; t < space->count; t++) {
      if (!j->buffered[t]) continue;
      ow_copy_2d(home[t], space->stride[t] + outer, buffers[t], packed, rows, columns,
                 call->tensors[t].itemsize);
    }
  }
}

// The usual call is one run of consecutive elements. Other threads then have little to read of it.
typedef struct {
  const ow_call *call;
  const ow_elementwise_kernel *kernel;
  int count, size;
  char *data[OW_MAX_TENSORS];
} flat_job;

static void run_flat(void *context, int64_t begin, int64_t end) {
  const flat_job *j = context;
  ow_tile tile = {.rows = 1, .length = end - begin};
  for (int t = 0; t < j->count; t++) tile.data[t] = j->data[t] + begin * j->size;
  j->kernel->tile(j->call, &tile);
}

static bool ran_flat(const ow_call *call) {
  int inputs = call->op->input_count;
  int64_t length = ow_numel(&call->tensors[inputs]);
  _Alignas(64) flat_job j = {
      call, call->kernel, inputs + call->op->output_count, call->tensors[0].itemsize, {0}};
  for (int t = 0; t < j.count; t++) {
    if (ow_numel(&call->tensors[t]) != length || !ow_is_contiguous(&call->tensors[t])) return false;
    j.data[t] = call->tensors[t].data;
  }
  ow_parallel_for(length, length * j.size < OW_GRAIN_BYTES ? length : 32768 / j.size, run_flat, &j);
  return true;
}

void ow_elementwise_space(const ow_call *call, ow_space *space, int min_ndim) {
  int inputs = call->op->input_count;
  space->count = 0;
  space->ndim = call->batch_ndim;
  memcpy(space->shape, call->batch, call->batch_ndim * sizeof(int64_t));
  for (int t = 0; t < inputs + call->op->output_count; t++) {
    ow_space_add(space, &call->tensors[t], call->tensors[t].ndim);
  }
  ow_space_simplify(space, inputs, min_ndim);
}

void ow_run_elementwise(ow_call *call) {
  if (ran_flat(call)) return;
  job j;
  j.call = call;
  ow_space *space = &j.space;
  ow_elementwise_space(call, space, 2);
  bool transposed = ow_space_pair_transposed(space), any_buffered = false;
  int inputs = call->op->input_count;
  int outer = space->ndim - 2, size = call->tensors[call->op->leading].itemsize;
  int64_t rows = space->shape[outer], columns = space->shape[outer + 1];
  bool packs_once = true;
  for (int t = 0; t < space->count; t++) {
    const int64_t *stride = space->stride[t] + outer;
    packs_once &= stride[0] == 0 || (stride[0] == columns && stride[1] == 1);
  }
  j.joined = rows > 1 && columns * size < (packs_once ? SHORT_BROADCAST_BYTES : SHORT_ROW_BYTES);
  j.repeated = 0;
  for (int t = 0; t < space->count; t++) {
    const int64_t *stride = space->stride[t] + outer;
    // Not all inputs, so that an operator of two needs a loop for just three patterns.
    bool repeats =
        !j.joined && columns > 1 && stride[1] == 0 && (j.repeated | 1u << t) + 1 != 1u << inputs;
    j.repeated |= (uint32_t)repeats << t;
    j.buffered[t] =
        (columns > 1 && stride[1] != 1 && !repeats) || (j.joined && stride[0] != columns);
    any_buffered |= j.buffered[t];
  }

  int64_t area = (any_buffered ? TILE_BYTES : OW_GRAIN_BYTES / 2) / size;
  j.tile_columns = ow_min_i64(columns, area / (transposed ? ow_min_i64(rows, TRANSPOSED_ROWS) : 1));
  j.tile_rows = ow_min_i64(rows, area / j.tile_columns);
  j.tiles_down = ow_ceil_div(rows, j.tile_rows);
  j.tiles_across = ow_ceil_div(columns, j.tile_columns);
  int64_t tiles = j.tiles_down * j.tiles_across;
  for (int d = 0; d < outer; d++) tiles *= space->shape[d];
  ow_parallel_for(tiles, OW_GRAIN_BYTES / 2 / (j.tile_rows * j.tile_columns * size), run_tiles, &j);
}
