// The row-wise driver: the axis, strides, threads and results that are summed over rows.
#include "opwright/kinds/rowwise.h"

#include <string.h>

#include "internal.h"

enum {
  BUFFER_BYTES = 32 * 1024,  // rows that are copied go this many bytes at a time
  PANEL_BYTES = 128 * 1024,  // likewise rows that lie across memory, for longer runs of each line
  SHORT_ROW = 24,            // shorter rows are faster in panels, even after a transpose
  LONGEST_IN_PANEL = 1 << 16,
  SUM_GROUPS = 32,  // a summed result has this many partial sums at most, whatever the threads
};

typedef struct {
  const ow_call *call;
  const ow_rowwise_kernel *kernel;
  ow_rows rows;
  int real_size;
  int64_t batch;  // rows for each call of the kernel
  int64_t group;  // rows for each partial sum
  bool in_panels;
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

static bool is_buffered(const job *j, int t) {
  return is_present(j, t) && role_of(j, t) == OW_ROW && (j->in_panels || j->rows.step[t] != 1);
}

// Copies `count` rows of tensor `t` between their home and a buffer: in for an input, else out.
static void exchange(const job *j, int t, char *home, char *buffer, int64_t count) {
  const ow_space *space = &j->rows.space;
  int size = j->call->tensors[t].itemsize;
  int64_t length = j->rows.length, piece = j->in_panels ? OW_PANEL : count;
  const int64_t strided[2] = {space->stride[t][space->ndim - 1], j->rows.step[t]};
  const int64_t packed[2] = {j->in_panels ? 1 : length, j->in_panels ? OW_PANEL : 1};
  bool inward = t < j->call->op->input_count;
  // Unused lanes compute on zeros, which are never slow.
  if (inward && count % piece)
    memset(buffer + count / piece * piece * length * size, 0, piece * length * size);
  // Panels are filled a few lines at a time, so that each line of the tensor is read in one run.
  int64_t lines = j->in_panels ? 32 : length;
  for (int64_t from = 0; from < length; from += lines) {
    for (int64_t row = 0; row < count; row += piece) {
      char *there = home + (row * strided[0] + from * strided[1]) * size;
      char *here = buffer + (row * length + from * packed[1]) * size;
      int64_t rows = ow_min_i64(piece, count - row), columns = ow_min_i64(lines, length - from);
      if (inward) ow_copy_2d(here, packed, there, strided, rows, columns, size);
      else ow_copy_2d(there, strided, here, packed, rows, columns, size);
    }
  }
}

static void run_rows(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  const ow_call *call = j->call;
  const ow_space *space = &j->rows.space;
  int inputs = call->op->input_count, last = space->ndim - 1, width = j->in_panels ? OW_PANEL : 1;
  int64_t length = j->rows.length;
  void *scratch = ow_scratch_bytes(length * width, j->real_size);
  char *buffers[OW_MAX_TENSORS], *home[OW_MAX_TENSORS];
  for (int t = 0; t < space->count; t++) {
    buffers[t] =
        is_buffered(j, t) ? ow_scratch_bytes(j->batch * length, call->tensors[t].itemsize) : NULL;
  }

  for (int64_t row = begin, count, at[OW_MAX_TENSORS]; row < end; row += count) {
    count =
        ow_min_i64(ow_min_i64(j->batch, end - row), space->shape[last] - row % space->shape[last]);
    count = ow_min_i64(count, j->group - row % j->group);
    ow_space_offsets(space, space->ndim, row, at);
    ow_tile tile = {.rows = ow_ceil_div(count, width), .length = length};
    for (int t = 0; t < space->count; t++) {
      if (!is_present(j, t)) continue;
      int size = call->tensors[t].itemsize;
      if (role_of(j, t) == OW_ROW_SHARED) {
        tile.data[t] = j->shared[t] + (t < inputs ? 0 : row / j->group * length * j->real_size);
        if (t >= inputs && row % j->group == 0) memset(tile.data[t], 0, length * j->real_size);
        continue;
      }
      home[t] = (char *)call->tensors[t].data + at[t] * size;
      tile.data[t] = buffers[t] ? buffers[t] : home[t];
      tile.step[t] = (buffers[t] ? length * width : space->stride[t][last]) * size;
      if (buffers[t] && t < inputs) exchange(j, t, home[t], buffers[t], count);
    }
    (j->in_panels ? j->kernel->panels : j->kernel->rows)(call, &tile, scratch);
    for (int t = inputs; t < space->count; t++) {
      if (buffers[t]) exchange(j, t, home[t], buffers[t], count);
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
  char *panel = ow_scratch_bytes(j->rows.length * OW_PANEL, view->itemsize);
  ow_copy_2d(panel, (int64_t[]){OW_PANEL, 1}, view->data, (int64_t[]){j->rows.step[t], 0},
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
  bool across = lies_across(&j), any_buffered = false, any_summed = false;
  j.real_size = size < 4 ? 4 : size;
  j.in_panels = j.kernel->panels && space->shape[space->ndim - 1] >= OW_PANEL / 2 &&
                (across ? length <= LONGEST_IN_PANEL : length < SHORT_ROW);
  for (int t = 0; t < space->count; t++) {
    any_buffered |= is_buffered(&j, t);
    any_summed |= t >= inputs && role_of(&j, t) == OW_ROW_SHARED;
  }

  int64_t grain = ow_ceil_div(OW_GRAIN_BYTES / 2, row_bytes);
  j.batch = ow_max_i64(j.rows.count, 1);
  if (any_buffered)
    j.batch = ow_min_i64(
        j.batch, ow_ceil_div(across && length > 64 ? PANEL_BYTES : BUFFER_BYTES, row_bytes));
  if (j.in_panels) {
    j.batch = ow_ceil_div(j.batch, OW_PANEL) * OW_PANEL;
    grain = ow_ceil_div(grain, j.batch) * j.batch;
  }
  if (any_summed) grain = ow_max_i64(grain, ow_ceil_div(j.rows.count, SUM_GROUPS));
  j.group = any_summed ? grain : INT64_MAX;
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
