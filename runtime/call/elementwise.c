// The elementwise driver: broadcasting, strides and threads.
//
// The last two dimensions are cut into tiles. A tensor whose elements are consecutive along a
// tile's rows is used where it lies; any other goes through a buffer that stays in the first-level
// cache.
#include "opwright/kinds/elementwise.h"

#include <string.h>

#include "drivers.h"
#include "opwright/copy.h"
#include "runtime/base/streaming.h"
#include "runtime/base/threads.h"
#include "runtime/base/tiling.h"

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
  ow_tiling tiling;
  uint32_t repeated;
  bool is_near, joined, buffered[OW_MAX_TENSORS];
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
  const int count = inputs + call->op->output_count;
  char *buffers[OW_MAX_TENSORS], *home[OW_MAX_TENSORS];
  contents held[OW_MAX_TENSORS];
  for (int t = 0; t < count; t++) {
    held[t] = (contents){0};
    if (j->buffered[t])
      buffers[t] = ow_scratch_bytes(j->tiling.rows * j->tiling.columns, call->tensors[t].itemsize);
  }

  for (int64_t index = begin; index < end; index++) {
    ow_tile_place place;
    ow_find_tile(&place, space, &j->tiling, index);
    const int64_t rows = place.rows, columns = place.columns, packed[2] = {columns, 1};
    ow_tile tile;
    tile.repeated = j->repeated, tile.is_near = j->is_near;
    tile.rows = j->joined ? 1 : rows;
    tile.length = j->joined ? rows * columns : columns;
    tile.index = place.offset[space->count - 1];
    tile.index_step = space->stride[space->count - 1][outer];
    for (int t = 0; t < count; t++) {
      const int64_t *stride = space->stride[t] + outer;
      int size = call->tensors[t].itemsize;
      home[t] = (char *)call->tensors[t].data + place.offset[t] * size;
      tile.data[t] = j->buffered[t] ? buffers[t] : home[t];
      tile.step[t] = (j->buffered[t] ? columns : stride[0]) * size;
      if (!j->buffered[t] || t >= inputs) continue;
      if (held[t].source == home[t] && held[t].rows == rows && held[t].columns == columns) continue;
      ow_copy_2d(buffers[t], packed, home[t], stride, rows, columns, size);
      held[t] = (contents){home[t], rows, columns};
    }
    ((const ow_elementwise_kernel *)call->kernel)->tile(call, &tile);
    for (int t = inputs; t < count; t++) {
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
  bool is_near;
  char *data[OW_MAX_TENSORS];
} flat_job;

static void run_flat(void *context, int64_t begin, int64_t end) {
  const flat_job *j = context;
  ow_tile tile = {.rows = 1, .length = end - begin, .index = begin, .is_near = j->is_near};
  for (int t = 0; t < j->count; t++) tile.data[t] = j->data[t] + begin * j->size;
  j->kernel->tile(j->call, &tile);
}

bool ow_call_is_near(const ow_call *call) {
  int64_t bytes = 0;
  for (int t = 0; t < call->op->input_count + call->op->output_count; t++)
    bytes += ow_numel(&call->tensors[t]) * call->tensors[t].itemsize;
  return ow_is_near(bytes);
}

static bool ran_flat(const ow_call *call) {
  int inputs = call->op->input_count;
  int64_t length = ow_numel(&call->tensors[inputs]);
  _Alignas(64)
      flat_job j = {call, call->kernel, inputs + call->op->output_count, call->tensors[0].itemsize};
  for (int t = 0; t < j.count; t++) {
    if (ow_numel(&call->tensors[t]) != length || !ow_is_contiguous(&call->tensors[t])) return false;
    j.data[t] = call->tensors[t].data;
  }
  j.is_near = ow_is_near(length * j.size * j.count);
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
  if (call->op->seeded) {
    ow_tensor indices = call->tensors[inputs];
    ow_set_contiguous_strides(&indices);
    ow_space_add(space, &indices, indices.ndim);
  }
  ow_space_simplify(space, call->op->seeded ? -1 : inputs, min_ndim);
}

void ow_run_elementwise(ow_call *call) {
  if (ran_flat(call)) return;
  job j;
  j.call = call, j.is_near = ow_call_is_near(call);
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
  j.joined &= !call->op->seeded || space->stride[space->count - 1][outer] == columns;
  j.repeated = 0;
  for (int t = 0; t < inputs + call->op->output_count; t++) {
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
  j.tiling = ow_tiling_of(space, area, transposed ? TRANSPOSED_ROWS : 1);
  int64_t tile_bytes = j.tiling.rows * j.tiling.columns * size;
  ow_parallel_for(j.tiling.count, OW_GRAIN_BYTES / 2 / tile_bytes, run_tiles, &j);
}

ow_scratch_size ow_elementwise_scratch(const ow_call *call) {
  return (ow_scratch_size){0, (call->op->input_count + call->op->output_count) * TILE_BYTES};
}
