// The driver of reductions whose kernel takes whole rows: the axis, strides and threads.
#include "opwright/kinds/whole_rows.h"

#include <string.h>

#include "drivers.h"
#include "opwright/copy.h"
#include "opwright/kinds/reduction.h"
#include "runtime/base/scratch.h"
#include "runtime/base/threads.h"

// Rows that lie across memory are copied so many at a time, to use the cache lines that are read.
enum { BATCH = 32, BUFFER_BYTES = 1 << 20 };

typedef struct {
  const ow_call *call;
  ow_sum_plan plan;
  int64_t batch, bytes[OW_MAX_TENSORS];  // of a row
} job;

// Copies `count` rows of tensor `t` between their home and a buffer: in for an input, else out.
static void exchange(const job *j, int t, char *home, char *buffer, int64_t count) {
  const ow_space *kept = &j->plan.kept;
  const int size = j->call->tensors[t].itemsize;
  const int64_t length = j->bytes[t] / size, packed[2] = {length, 1};
  const int64_t strided[2] = {kept->stride[t][kept->ndim - 1], j->plan.summed.stride[t][0]};
  if (t < j->call->op->input_count) ow_copy_2d(buffer, packed, home, strided, count, length, size);
  else ow_copy_2d(home, strided, buffer, packed, count, length, size);
}

static void run_batch(const job *j, int64_t first, int64_t count, char *const *buffers) {
  const ow_call *call = j->call;
  const ow_space *kept = &j->plan.kept;
  const int inputs = call->op->input_count;
  int64_t offset[OW_MAX_TENSORS], step[OW_MAX_TENSORS];
  char *home[OW_MAX_TENSORS], *rows[OW_MAX_TENSORS];
  ow_space_offsets(kept, kept->ndim, first, offset);
  for (int t = 0; t < kept->count; t++) {
    const ow_tensor *view = &call->tensors[t];
    home[t] = j->bytes[t] ? (char *)view->data + offset[t] * view->itemsize : NULL;
    rows[t] = buffers[t] ? buffers[t] : home[t];
    step[t] =
        buffers[t] || !home[t] ? j->bytes[t] : kept->stride[t][kept->ndim - 1] * view->itemsize;
    if (buffers[t] && t < inputs) exchange(j, t, home[t], buffers[t], count);
  }
  for (int64_t k = 0; k < count; k++) {
    for (int t = inputs; t < kept->count; t++) {
      const int from = call->tensor_params[t]->updates - 1;
      if (from >= 0 && rows[t] != rows[from]) memcpy(rows[t], rows[from], j->bytes[t]);
    }
    const ow_scratch_mark mark = ow_scratch_top();
    ((const ow_whole_rows_kernel *)call->kernel)->row(call, first + k, (void *const *)rows);
    ow_scratch_release(mark);
    for (int t = 0; t < kept->count; t++) rows[t] += step[t];
  }
  for (int t = inputs; t < kept->count; t++) {
    if (buffers[t]) exchange(j, t, home[t], buffers[t], count);
  }
}

static void run_rows(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  const ow_space *kept = &j->plan.kept;
  const int64_t run = kept->shape[kept->ndim - 1];
  char *buffers[OW_MAX_TENSORS];
  for (int t = 0; t < kept->count; t++)
    buffers[t] = j->plan.summed.stride[t][0] == 1 ? NULL : ow_scratch_bytes(j->batch, j->bytes[t]);
  for (int64_t row = begin, count; row < end; row += count) {
    count = ow_min_i64(ow_min_i64(j->batch, end - row), run - row % run);
    run_batch(j, row, count, buffers);
  }
}

// Of one row of every tensor.
static int64_t measure(const ow_call *call, int64_t *bytes) {
  int64_t total = 0;
  for (int t = 0; t < call->op->input_count + call->op->output_count; t++)
    total += bytes[t] =
        call->tensors[t].ndim < 0 ? 0 : ow_row_length(call, t) * call->tensors[t].itemsize;
  return ow_max_i64(total, 1);
}

void ow_run_whole_rows(ow_call *call) {
  job j;
  j.call = call;
  ow_plan_reduction(call, &j.plan, call->op->seeded);
  const int64_t bytes = measure(call, j.bytes), rows = ow_space_size(&j.plan.kept);
  j.batch = ow_min_i64(ow_min_i64(BATCH, rows), ow_ceil_div(BUFFER_BYTES, bytes));
  bool copies = false;
  for (int t = 0; t < j.plan.kept.count; t++) copies |= j.plan.summed.stride[t][0] != 1;
  // Such a kernel does more for each byte than a copy does.
  const int64_t grain = ow_ceil_div(OW_GRAIN_BYTES / 8, bytes);
  ow_parallel_for(rows, copies ? ow_round_up(grain, j.batch) : grain, run_rows, &j);
}

ow_scratch_size ow_whole_rows_scratch(const ow_call *call) {
  const int64_t bytes = measure(call, (int64_t[OW_MAX_TENSORS]){0});
  return (ow_scratch_size){0, ow_min_i64(BATCH * bytes, BUFFER_BYTES + bytes)};
}
