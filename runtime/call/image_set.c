// The driver of image operators that have further images, tables, a statistic or a written
// argument.
//
// Each image of a batch or a list is measured and then mapped. Threads share the bands of the large
// ones, and take the small ones whole.
#include "opwright/kinds/image_set.h"

#include <string.h>

#include "drivers.h"
#include "runtime/base/isa.h"
#include "runtime/base/scratch.h"
#include "runtime/base/threads.h"
#include "runtime/base/views.h"
#include "runtime/image/copy.h"

enum { N, H, W, C };
enum {
  MOST_PARTS = 32,  // of a statistic. An image's size alone decides them, and so the merges' order.
  LARGEST_PART = 4,  // an image is shared if it is over this part of one thread's work
};

// One image of each tensor, as the kernel can take it.
typedef struct {
  const ow_call *call;
  const ow_image_set_kernel *kernel;
  int count, planes;
  ow_tensor tensors[OW_MAX_TENSORS];  // as [1, H, W, C]; `ndim` is -1 for one that was left out
  const void *plan;
  int64_t parts, part_bytes;
  char *statistics;
} job;

static bool is_table(const ow_call *call, int t) {
  return call->tensor_params[t]->role == OW_TABLE;
}

// What one image of a call reads and writes.
static int64_t bytes_of(const ow_call *call) {
  int64_t bytes = 0;
  for (int t = 0; t < call->op->input_count + call->op->output_count; t++)
    bytes += call->tensors[t].ndim < 0 ? 0 : ow_bytes_of(&call->tensors[t]);
  return ow_max_i64(bytes / ow_max_i64(call->batch[0], 1), 1);
}

// A kernel takes planes one by one if each result has the first input's channels, and each other
// input those or one.
static int planes_of(const job *j) {
  const ow_tensor *first = j->tensors;
  if (j->kernel->whole_pixels || !ow_is_planar(first) || ow_is_interleaved(first)) return 1;
  for (int t = 1; t < j->count; t++) {
    const ow_tensor *own = &j->tensors[t];
    if (own->ndim < 0 || is_table(j->call, t) || own->shape[C] == first->shape[C]) continue;
    if (own->shape[C] > 1 || t >= j->call->op->input_count) return 1;
  }
  return first->shape[C];
}

static bool fits(const job *j, int t) {
  const ow_tensor *own = &j->tensors[t];
  if (own->ndim < 0 || !ow_numel(own)) return true;
  if (is_table(j->call, t)) return ow_is_contiguous(own);
  if (j->kernel->whole_pixels) return ow_is_planar(own) || ow_is_interleaved(own);
  return j->planes > 1 ? ow_is_planar(own) : ow_is_interleaved(own);
}

static ow_tensor stand_in(ow_tensor t, bool planar) {
  t.data = ow_scratch_bytes(ow_numel(&t), t.itemsize);
  t.stride[W] = planar ? 1 : t.shape[C];
  t.stride[H] = t.shape[W] * t.stride[W];
  t.stride[C] = planar ? t.shape[H] * t.shape[W] : 1;
  return t;
}

static void find_plane(const job *j, int plane, ow_image *images) {
  for (int t = 0; t < j->count; t++) {
    const ow_tensor *own = &j->tensors[t];
    images[t] = (ow_image){0};
    if (own->ndim < 0) continue;
    const bool is_split = j->planes > 1 && own->shape[C] > 1;
    const int channels = is_split ? 1 : own->shape[C], first = is_split ? plane : 0;
    images[t] = (ow_image){
        .data = own->data ? (char *)own->data + first * own->stride[C] * own->itemsize : NULL,
        .height = own->shape[H],
        .width = own->shape[W],
        .channels = channels,
        .pitch = own->stride[H] * own->itemsize,
        .first_channel = first,
        .planar = channels > 1 && !ow_is_interleaved(own),
        .plane_pitch = own->stride[C] * own->itemsize};
  }
}

static void on_each_plane(const job *j, ow_band_function *function, int64_t begin, int64_t end,
                          char *statistic) {
  for (int plane = 0; plane < j->planes; plane++) {
    ow_image images[OW_MAX_TENSORS];
    find_plane(j, plane, images);
    const ow_scratch_mark mark = ow_scratch_top();
    function(j->call, (ow_band){begin, end, j->plan}, images, statistic);
    ow_scratch_release(mark);
  }
}

static void measure_parts(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  const int64_t height = j->tensors[0].shape[H];
  for (int64_t k = begin; k < end; k++)
    on_each_plane(j, j->kernel->measure, height * k / j->parts, height * (k + 1) / j->parts,
                  j->statistics + k * j->part_bytes);
}

static void map_rows(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  on_each_plane(j, j->kernel->band, begin, end, j->statistics);
}

static void measure(job *j) {
  const ow_tensor *first = j->tensors;
  j->parts =
      ow_min_i64(ow_bytes_of(first) / OW_GRAIN_BYTES, ow_min_i64(first->shape[H], MOST_PARTS));
  j->parts = ow_max_i64(j->parts & -2, 1);
  j->part_bytes = ow_round_up(j->kernel->statistic_bytes, 64);
  j->statistics = memset(ow_scratch_bytes(j->parts, j->part_bytes), 0, j->parts * j->part_bytes);
  if (ow_numel(first)) ow_parallel_for(j->parts, 1, measure_parts, j);
  for (int64_t k = 1; k < j->parts; k++)
    j->kernel->merge(j->statistics, j->statistics + k * j->part_bytes);
}

// The bands are those of the first result that is an image with pixels. With none, there is one
// band.
static void map(job *j) {
  bool has_work = false;
  for (int t = j->call->op->input_count; t < j->count; t++) {
    const int64_t height = j->tensors[t].shape[H];
    if (!ow_numel(&j->tensors[t])) continue;
    has_work = true;
    if (is_table(j->call, t)) continue;
    const bool is_quick = j->kernel->is_light && ow_bytes_of(&j->tensors[t]) <= OW_LIGHT_BYTES;
    const int64_t grain = ow_ceil_div(OW_GRAIN_BYTES / 2, ow_ceil_div(bytes_of(j->call), height));
    return ow_parallel_for(height, is_quick ? height : grain, map_rows, j);
  }
  if (has_work) map_rows(j, 0, ow_numel(j->tensors) ? j->tensors[0].shape[H] : 0);
}

static void run_image(const ow_call *call, int64_t number) {
  const int inputs = call->op->input_count;
  job j = {call, call->kernel, inputs + call->op->output_count};
  const ow_scratch_mark mark = ow_scratch_top();
  ow_tensor homes[OW_MAX_TENSORS];
  for (int t = 0; t < j.count; t++) {
    homes[t] =
        call->tensors[t].ndim < 0 ? (ow_tensor){.ndim = -1} : ow_as_nhwc(call, &call->tensors[t]);
    j.tensors[t] = homes[t] = ow_slice(homes[t], N, homes[t].data ? number : 0, 1);
  }
  j.planes = planes_of(&j);
  for (int t = 0; t < j.count; t++) {
    if (fits(&j, t)) continue;
    j.tensors[t] = stand_in(homes[t], j.planes > 1);
    if (t < inputs || call->tensor_params[t]->updates) ow_copy_image(&j.tensors[t], &homes[t]);
  }
  ow_image images[OW_MAX_TENSORS];
  find_plane(&j, 0, images);
  j.plan = j.kernel->prepare(call, images);
  if (j.kernel->measure) measure(&j);
  map(&j);
  for (int t = inputs; t < j.count; t++) {
    if (j.tensors[t].data != homes[t].data) ow_copy_image(&homes[t], &j.tensors[t]);
  }
  ow_scratch_release(mark);
}

// The small images of one call, and where their bytes start among those of all.
typedef struct {
  const ow_call *call;
  int64_t start, bytes;
} stretch;

// A task takes the images that start in its piece.
static void run_small(void *context, int64_t begin, int64_t end) {
  for (const stretch *s = context; s->start < end; s++) {
    for (int64_t k = ow_ceil_div(ow_max_i64(begin - s->start, 0), s->bytes);
         k < s->call->batch[0] && s->start + k * s->bytes < end; k++)
      run_image(s->call, k);
  }
}

void ow_run_image_set(ow_call *first) {
  int64_t calls = 0, total = 0, start = 0;
  for (const ow_call *call = first; call; call = call->next)
    calls++, total += bytes_of(call) * call->batch[0];
  const bool is_alone = calls == 1 && first->batch[0] == 1;
  const int64_t large =
      is_alone ? 0 : ow_max_i64(total / ow_num_threads() / LARGEST_PART, OW_GRAIN_BYTES);
  stretch *small = ow_scratch(stretch, calls + 1), *s = small;
  for (const ow_call *call = first; call; call = call->next) {
    const int64_t bytes = bytes_of(call);
    ow_copy_written(call);
    if (bytes <= large) *s++ = (stretch){call, start, bytes}, start += bytes * call->batch[0];
    for (int64_t k = 0; bytes > large && k < call->batch[0]; k++) run_image(call, k);
  }
  s->start = start;
  ow_parallel_for(start, OW_GRAIN_BYTES / 2, run_small, small);
}

// One image of each tensor may be converted, on a thread or before its bands are shared.
ow_scratch_size ow_image_set_scratch(const ow_call *call) {
  const ow_image_set_kernel *kernel = ow_kernel_of(call->op, ow_current_isa(), call->dtype);
  const int64_t bytes = bytes_of(call) + MOST_PARTS * ow_round_up(kernel->statistic_bytes, 64);
  return (ow_scratch_size){bytes, bytes};
}
