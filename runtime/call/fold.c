// The driver of folds: any dimensions, strides and threads.
//
// Results are taken in strips, and their terms in pieces. A piece runs along each row where rows
// lie along memory, and else across the strip. Where strips are few, threads share groups of their
// pieces. The shapes and strides alone decide all of that, and so the order of the merges.
#include "opwright/kinds/fold.h"

#include "drivers.h"
#include "opwright/copy.h"
#include "opwright/kinds/reduction.h"
#include "runtime/base/isa.h"
#include "runtime/base/threads.h"

enum {
  SHORT_ROW = 16,         // shorter rows are faster side by side, even after a transpose
  LONGEST_ALONG = 32768,  // terms of a piece
  LONGEST_ACROSS = 64,
  WIDEST = 2048,  // results of a strip
  BUFFER = 8192,  // elements of a piece that must be copied
  FEW_STRIPS = 16,
  LANES = OW_MOST_VECTOR_BYTES / 4,
};

typedef struct {
  const ow_call *call;
  const ow_fold_kernel *kernel;
  ow_sum_plan plan;
  bool is_near, along, buffered[OW_MAX_TENSORS];
  int64_t width, strips_in_run, strips;
  int64_t piece, pieces_in_run, pieces;
  int64_t groups, state_bytes;  // the bytes are those of a strip
  char *partial;                // [strip][group], if there are several groups
} job;

typedef struct {
  int64_t count, offset[OW_MAX_TENSORS];
} strip;

static int64_t inner_size(const ow_space *space) { return space->shape[space->ndim - 1]; }
static int64_t inner_stride(const ow_space *space, int t) {
  return space->stride[t][space->ndim - 1];
}

// Part `index` of a space whose innermost runs are each cut into `parts` of `size`.
static int64_t find_part(const ow_space *space, int64_t index, int64_t parts, int64_t size,
                         int64_t *offsets) {
  const int64_t start = index % parts * size;
  ow_space_offsets(space, space->ndim - 1, index / parts, offsets);
  for (int t = 0; t < space->count; t++) offsets[t] += start * inner_stride(space, t);
  return ow_min_i64(size, inner_size(space) - start);
}

static void fold_piece(const job *j, const strip *s, int64_t piece, char *const *buffers,
                       char *states) {
  const ow_call *call = j->call;
  int64_t offset[OW_MAX_TENSORS];
  const int64_t terms = ow_space_size(&j->plan.summed)
                            ? find_part(&j->plan.summed, piece, j->pieces_in_run, j->piece, offset)
                            : 0;
  ow_tile tile;
  tile.rows = j->along ? s->count : terms, tile.length = j->along ? terms : s->count;
  tile.index = piece * j->piece, tile.is_near = j->is_near;
  for (int t = 0; terms && t < call->op->input_count; t++) {
    if (call->tensor_params[t]->role != OW_ROW) continue;
    const int size = call->tensors[t].itemsize;
    int64_t stride[2];
    stride[!j->along] = inner_stride(&j->plan.kept, t),
    stride[j->along] = inner_stride(&j->plan.summed, t);
    char *home = (char *)call->tensors[t].data + (s->offset[t] + offset[t]) * size;
    tile.data[t] = j->buffered[t] ? buffers[t] : home;
    tile.step[t] = (j->buffered[t] ? tile.length : stride[0]) * size;
    if (j->buffered[t])
      ow_copy_2d(buffers[t], (int64_t[]){tile.length, 1}, home, stride, tile.rows, tile.length,
                 size);
  }
  (j->along ? j->kernel->along : j->kernel->across)(call, &tile, states);
}

static void finish_strip(const job *j, const strip *s, char *const *buffers, const char *states) {
  const ow_call *call = j->call;
  const ow_space *kept = &j->plan.kept;
  ow_tile tile;
  tile.length = s->count;
  char *home[OW_MAX_TENSORS];
  for (int t = call->op->input_count; t < kept->count; t++) {
    home[t] = (char *)call->tensors[t].data + s->offset[t] * call->tensors[t].itemsize;
    tile.data[t] = j->buffered[t] ? buffers[t] : home[t];
  }
  j->kernel->finish(call, states, ow_space_size(&j->plan.summed), &tile);
  for (int t = call->op->input_count; t < kept->count; t++) {
    if (!j->buffered[t]) continue;
    ow_copy_2d(home[t], (int64_t[]){0, inner_stride(kept, t)}, buffers[t], (int64_t[]){0, 1}, 1,
               s->count, call->tensors[t].itemsize);
  }
}

static void allocate_buffers(const job *j, char **buffers) {
  for (int t = 0; t < j->plan.kept.count; t++) {
    const int64_t count = j->width * (t < j->call->op->input_count ? j->piece : 1);
    if (j->buffered[t]) buffers[t] = ow_scratch_bytes(count, j->call->tensors[t].itemsize);
  }
}

static int depth_for(int64_t pieces) { return 64 - __builtin_clzll(pieces); }

static void run_groups(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  char *buffers[OW_MAX_TENSORS];
  allocate_buffers(j, buffers);
  const int64_t bytes = j->state_bytes;
  char *const stack = ow_scratch_bytes(depth_for(j->pieces), bytes);
  for (int64_t task = begin; task < end; task++) {
    strip s;
    s.count = find_part(&j->plan.kept, task / j->groups, j->strips_in_run, j->width, s.offset);
    const int64_t group = task % j->groups, first = j->pieces * group / j->groups;
    const int64_t count = j->pieces * (group + 1) / j->groups - first;
    // The pieces merge as a binary counter carries.
    char *top = stack;
    for (int64_t k = 0; k < count; k++, top += bytes) {
      fold_piece(j, &s, first + k, buffers, top);
      for (int64_t carry = k + 1 < count ? k : -1; carry & 1 && top > stack;
           carry >>= 1, top -= bytes)
        j->kernel->merge(top - bytes, top, s.count);
    }
    if (j->groups == 1) finish_strip(j, &s, buffers, stack);
    else __builtin_memcpy(j->partial + task * bytes, stack, bytes);
  }
}

static void merge_groups(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  char *buffers[OW_MAX_TENSORS];
  allocate_buffers(j, buffers);
  for (int64_t index = begin; index < end; index++) {
    strip s;
    s.count = find_part(&j->plan.kept, index, j->strips_in_run, j->width, s.offset);
    char *own = j->partial + index * j->groups * j->state_bytes;
    for (int64_t step = 1; step < j->groups; step *= 2) {
      for (int64_t g = 0; g + step < j->groups; g += 2 * step)
        j->kernel->merge(own + g * j->state_bytes, own + (g + step) * j->state_bytes, s.count);
    }
    finish_strip(j, &s, buffers, own);
  }
}

void ow_run_fold(ow_call *call) {
  job j;
  j.call = call, j.kernel = call->kernel, j.is_near = ow_call_is_near(call);
  ow_plan_reduction(call, &j.plan, false);
  const ow_space *kept = &j.plan.kept, *summed = &j.plan.summed;
  const int64_t length = inner_size(summed), results = inner_size(kept),
                terms = ow_space_size(summed);
  j.along =
      terms && length >= SHORT_ROW &&
      (results == 1 || ow_abs_i64(inner_stride(summed, 0)) < ow_abs_i64(inner_stride(kept, 0)) ||
       !inner_stride(kept, 0));
  bool copies = false;
  for (int t = 0; t < kept->count; t++) {
    const bool is_input = t < call->op->input_count;
    const ow_space *inner = is_input && j.along ? summed : kept;
    j.buffered[t] = inner_size(inner) > 1 && inner_stride(inner, t) != 1 &&
                    (!is_input || call->tensor_params[t]->role == OW_ROW);
    copies |= is_input && j.buffered[t];
  }

  const int64_t longest = !j.along ? LONGEST_ACROSS : copies ? BUFFER : LONGEST_ALONG;
  j.piece = ow_max_i64(ow_min_i64(length, longest), 1);
  j.pieces_in_run = ow_ceil_div(length, j.piece);
  j.pieces = terms ? terms / length * j.pieces_in_run : 1;
  const int64_t widest = copies ? BUFFER / j.piece : j.along ? LONGEST_ALONG / j.piece : WIDEST;
  j.width = ow_min_i64(results, ow_min_i64(widest, WIDEST));
  j.strips_in_run = ow_ceil_div(results, j.width);
  j.strips = ow_space_size(kept) / results * j.strips_in_run;
  j.state_bytes = ow_round_up(j.width, LANES) * j.kernel->state_bytes;

  const int64_t strip_bytes = j.width * ow_max_i64(terms, 1) * call->tensors[0].itemsize;
  j.groups = ow_min_i64(ow_ceil_div(FEW_STRIPS, j.strips),
                        ow_min_i64(j.pieces, strip_bytes / OW_GRAIN_BYTES));
  j.groups = ow_max_i64(j.groups, 1);
  if (j.groups > 1) j.partial = ow_scratch_bytes(j.strips * j.groups, j.state_bytes);
  ow_parallel_for(j.strips * j.groups, ow_ceil_div(OW_GRAIN_BYTES * j.groups, strip_bytes),
                  run_groups, &j);
  if (j.groups > 1) ow_parallel_for(j.strips, j.strips, merge_groups, &j);
}

ow_scratch_size ow_fold_scratch(const ow_call *call) {
  const ow_fold_kernel *kernel = ow_kernel_of(call->op, ow_current_isa(), call->dtype);
  const int inputs = call->op->input_count;
  const int64_t results = ow_numel(&call->tensors[inputs]);
  const int64_t states = ow_round_up(ow_min_i64(results, WIDEST), LANES) * kernel->state_bytes;
  int64_t terms = 1;
  for (int d = 0; call->axis < 0 && d < call->batch_ndim; d++)
    terms *= ow_max_i64(call->batch[d], 1);
  terms = ow_max_i64(terms, ow_numel(&call->tensors[0]));
  const int64_t buffers = inputs * BUFFER * call->tensors[0].itemsize +
                          call->op->output_count * WIDEST * sizeof(int64_t);
  return (ow_scratch_size){2 * FEW_STRIPS * states, depth_for(terms) * states + buffers};
}
