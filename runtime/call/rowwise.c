// The row-wise driver: the axis, strides, threads and results that are summed over rows.
#include "opwright/kinds/rowwise.h"

#include <string.h>

#include "drivers.h"
#include "opwright/copy.h"
#include "runtime/base/threads.h"

enum {
  BUFFER_BYTES = 8 * 1024,  // rows that are copied go about this many bytes at a time
  LINE_BYTES = 128,  // but a panel is at least this wide, to use the cache lines that it reads
  SHORT_ROW = 16,    // shorter rows are faster in panels, even after a transpose
  CACHED_BYTES = 8 << 20,  // prefetching slows a tensor that is small enough to be in a cache
  LONGEST_IN_PANEL = 1 << 16,
  SUM_GROUPS = 16,  // a summed result has this many partial sums at most, whatever the threads
  RECENT_ROWS = 8,  // it adds up this many rows plainly, then carries them into the partial sum
};

typedef struct {
  const ow_call *call;
  const ow_rowwise_kernel *kernel;
  ow_rows rows;
  int real_size;
  int64_t batch;  // rows for each call of the kernel
  int64_t group;  // rows for each partial sum
  int64_t pitch;  // of a panel
  bool in_panels, any_summed, fetches;
  char *shared[OW_MAX_TENSORS];  // an OW_ROW_SHARED input's row, or such a result's partial sums
} job;

void ow_split_rows(const ow_call *call, ow_rows *rows) {
  int count = call->op->input_count + call->op->output_count;
  ow_space *space = &rows->space;
  space->count = 0;
  space->ndim = call->batch_ndim;
  memcpy(space->shape, call->batch, call->batch_ndim * sizeof(int64_t));
  rows->length = 1;
  for (int t = 0; t < count; t++) {
    const ow_tensor *view = &call->tensors[t];
    ow_role role = call->tensor_params[t]->role;
    bool has_row = view->ndim > 0 && role != OW_ROW_SCALAR;
    int along = call->axis >= 0 ? call->axis : view->ndim - 1;
    if (has_row) rows->length = view->shape[along];
    rows->step[t] = has_row && view->shape[along] > 1 ? view->stride[along] : 1;
    ow_space_add(space, view, view->ndim < 0 ? 0 : view->ndim - (has_row && call->axis < 0));
  }
  if (call->axis >= 0) space->shape[call->axis] = 1;
  ow_space_simplify(space, -1, 1);
  rows->count = 1;
  for (int d = 0; d < space->ndim; d++) rows->count *= space->shape[d];
}

static bool is_present(const job *j, int t) { return j->call->tensors[t].ndim >= 0; }
static ow_role role_of(const job *j, int t) { return j->call->tensor_params[t]->role; }

static bool is_summed(const job *j, int t) {
  return t >= j->call->op->input_count && role_of(j, t) == OW_ROW_SHARED;
}

static bool is_buffered(const job *j, int t) {
  return is_present(j, t) && role_of(j, t) == OW_ROW && (j->in_panels || j->rows.step[t] != 1);
}

// Copies `count` rows of tensor `t` between their home and a buffer: in for an input, else out.
static void exchange(const job *j, int t, char *home, char *buffer, int64_t count) {
  const ow_space *space = &j->rows.space;
  int size = j->call->tensors[t].itemsize;
  int64_t length = j->rows.length;
  const int64_t strided[2] = {space->stride[t][space->ndim - 1], j->rows.step[t]};
  const int64_t packed[2] = {j->in_panels ? 1 : length, j->pitch};
  if (t < j->call->op->input_count) ow_copy_2d(buffer, packed, home, strided, count, length, size);
  else ow_copy_2d(home, strided, buffer, packed, count, length, size);
}

static char *allocate_buffer(const job *j, int t) {
  size_t bytes =
      (j->in_panels ? j->pitch : j->batch) * j->rows.length * j->call->tensors[t].itemsize;
  char *buffer = ow_scratch_bytes(bytes, 1);
  // A panel's spare lanes are computed too. Zeros are never slow there, as stray denormals would
  // be.
  return j->in_panels && t < j->call->op->input_count ? memset(buffer, 0, bytes) : buffer;
}

static void run_rows(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  const ow_call *call = j->call;
  const ow_space *space = &j->rows.space;
  int inputs = call->op->input_count, last = space->ndim - 1;
  int64_t length = j->rows.length;
  void *scratch = ow_scratch_bytes(length * j->pitch, j->real_size);
  char *buffers[OW_MAX_TENSORS], *home[OW_MAX_TENSORS], *recent[OW_MAX_TENSORS];
  for (int t = 0; t < space->count; t++) {
    buffers[t] = is_buffered(j, t) ? allocate_buffer(j, t) : NULL;
    recent[t] = is_summed(j, t) ? ow_scratch_bytes(length, j->real_size) : NULL;
  }

  for (int64_t row = begin, count, at[OW_MAX_TENSORS]; row < end; row += count) {
    count =
        ow_min_i64(ow_min_i64(j->batch, end - row), space->shape[last] - row % space->shape[last]);
    if (j->any_summed) count = ow_min_i64(count, RECENT_ROWS - row % RECENT_ROWS);
    ow_space_offsets(space, space->ndim, row, at);
    ow_tile tile = {.rows = count, .length = length, .index = row * length, .index_step = length};
    for (int t = 0; t < space->count; t++) {
      if (!is_present(j, t)) continue;
      int size = call->tensors[t].itemsize;
      if (role_of(j, t) == OW_ROW_SHARED) {
        tile.data[t] = t < inputs ? j->shared[t] : recent[t];
        if (t < inputs) continue;
        home[t] = j->shared[t] + row / j->group * length * j->real_size;
        if (row % j->group == 0) {
          memset(home[t], 0, length * j->real_size);
          memset(recent[t], 0, length * j->real_size);
        }
        continue;
      }
      home[t] = (char *)call->tensors[t].data + at[t] * size;
      tile.data[t] = buffers[t] ? buffers[t] : home[t];
      tile.step[t] = (j->in_panels ? 1 : buffers[t] ? length : space->stride[t][last]) * size;
      if (buffers[t] && t < inputs) exchange(j, t, home[t], buffers[t], count);
    }
    if (j->in_panels) j->kernel->panel(call, &tile, scratch, j->pitch);
    else j->kernel->rows(call, &tile, scratch, j->fetches);
    for (int t = inputs; t < space->count; t++) {
      if (buffers[t]) exchange(j, t, home[t], buffers[t], count);
      if (recent[t] && ((row + count) % RECENT_ROWS == 0 || row + count == end))
        j->kernel->carry(home[t], recent[t], length);
    }
  }
}

static bool lies_across(const job *j) {
  for (int t = 0; t < j->rows.space.count; t++) {
    if (is_present(j, t) && role_of(j, t) == OW_ROW && j->rows.step[t] == 1) return false;
  }
  return true;
}

// The row that all rows share: consecutive, or repeated across a panel.
static char *shared_input(const job *j, int t) {
  const ow_tensor *view = &j->call->tensors[t];
  if (!j->in_panels) return ow_contiguous(view).data;
  char *panel = ow_scratch_bytes(j->rows.length * j->pitch, view->itemsize);
  ow_copy_2d(panel, (int64_t[]){j->pitch, 1}, view->data, (int64_t[]){j->rows.step[t], 0},
             j->rows.length, OW_PANEL, view->itemsize);
  return panel;
}

void ow_run_rowwise(ow_call *call) {
  job j;
  j.call = call;
  j.kernel = call->kernel;
  ow_split_rows(call, &j.rows);
  const ow_space *space = &j.rows.space;
  int inputs = call->op->input_count, size = call->tensors[call->op->leading].itemsize;
  int64_t length = j.rows.length, row_bytes = ow_max_i64(length, 1) * size;
  bool across = lies_across(&j), any_buffered = false;
  j.any_summed = false;
  j.real_size = size < 4 ? 4 : size;
  j.in_panels = j.kernel->panel && space->shape[space->ndim - 1] >= OW_PANEL / 2 &&
                (across ? length <= LONGEST_IN_PANEL : length < SHORT_ROW);
  for (int t = 0; t < space->count; t++) {
    any_buffered |= is_buffered(&j, t);
    j.any_summed |= is_summed(&j, t);
  }

  int64_t grain = ow_ceil_div(OW_GRAIN_BYTES / 2, row_bytes);
  j.batch = ow_max_i64(j.rows.count, 1);
  if (any_buffered) j.batch = ow_min_i64(j.batch, ow_ceil_div(BUFFER_BYTES, row_bytes));
  j.fetches = row_bytes >= 1024 && row_bytes * j.rows.count > CACHED_BYTES;
  j.pitch = 1;
  if (j.in_panels) {
    int64_t width =
        ow_min_i64(ow_max_i64(j.batch, LINE_BYTES / size), space->shape[space->ndim - 1]);
    j.batch = ow_ceil_div(width, OW_PANEL) * OW_PANEL;
    j.pitch = j.batch | OW_PANEL;  // an odd multiple spreads a row over the cache's sets
    grain = ow_ceil_div(grain, j.batch) * j.batch;
  }
  if (j.any_summed) {
    grain = ow_max_i64(grain, ow_ceil_div(j.rows.count, SUM_GROUPS));
    grain = ow_ceil_div(grain, RECENT_ROWS) * RECENT_ROWS;
  }
  j.group = j.any_summed ? grain : INT64_MAX;
  int64_t groups = ow_ceil_div(j.rows.count, grain);
  for (int t = 0; t < space->count; t++) {
    if (!is_present(&j, t) || role_of(&j, t) != OW_ROW_SHARED) continue;
    j.shared[t] = t < inputs ? shared_input(&j, t) : ow_scratch_bytes(groups * length, j.real_size);
  }

  ow_parallel_for(j.rows.count, grain, run_rows, &j);

  for (int t = inputs; t < space->count; t++) {
    if (role_of(&j, t) != OW_ROW_SHARED) continue;
    ow_tensor sum = ow_scratch_like(&call->tensors[t]);
    j.kernel->total(sum.data, j.shared[t], groups, length);
    ow_copy(&call->tensors[t], &sum);
  }
}

// Each tensor may have a buffer, and so has the kernel. A panel is the largest kind.
ow_scratch_size ow_rowwise_scratch(const ow_call *call) {
  ow_rows rows;
  ow_split_rows(call, &rows);
  const int size = call->tensors[call->op->leading].itemsize;
  const int64_t pitch = ow_min_i64(rows.count, LINE_BYTES / size) + 2 * OW_PANEL;
  const int64_t buffer =
      BUFFER_BYTES / size + rows.length + pitch * ow_min_i64(rows.length, LONGEST_IN_PANEL);
  ow_scratch_size most = {0, buffer * ow_real_size(&call->tensors[call->op->leading])};
  for (int t = 0; t < rows.space.count; t++) {
    const ow_role role = call->tensor_params[t]->role;
    if (call->tensors[t].ndim < 0 || role == OW_ROW_SCALAR) continue;
    const int real = ow_real_size(&call->tensors[t]);
    most.thread += (role == OW_ROW ? buffer : rows.length) * real;
    if (role == OW_ROW_SHARED) most.shared += (buffer + SUM_GROUPS * rows.length) * real;
  }
  return most;
}
