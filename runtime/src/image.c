// The image driver: layouts, strides, batches and threads.
#include "opwright/kinds/image.h"

#include "internal.h"

// Bands overlap in what they read, so thin ones repeat work.
enum { BAND_ROWS = 32 };

typedef struct {
  const ow_call *call;
  ow_tensor x, out;  // as [N, H, W, C]
  int64_t planes;    // of each image: its channels if planar, else 1
  const void *plan;
} job;

static bool is_planar(const ow_tensor *t) { return t->shape[2] == 1 || t->stride[2] == 1; }

static bool is_interleaved(const ow_tensor *t) {
  return (t->shape[3] == 1 || t->stride[3] == 1) &&
         (t->shape[2] == 1 || t->stride[2] == t->shape[3]);
}

static ow_tensor scratch_image(const ow_tensor *like, bool planar) {
  ow_tensor t = ow_scratch_like(like);
  if (planar) {
    t.stride[1] = t.shape[2];
    t.stride[2] = 1;
    t.stride[3] = t.shape[1] * t.shape[2];
  }
  return t;
}

static ow_image image_at(const job *j, const ow_tensor *t, int64_t index) {
  int64_t offset = index / j->planes * t->stride[0] + index % j->planes * t->stride[3];
  return (ow_image){(char *)t->data + offset * t->itemsize, t->shape[1], t->shape[2],
                    (int)(t->shape[3] / j->planes), t->stride[1] * t->itemsize};
}

// The rows of all images are numbered through.
static void run_bands(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  int64_t height = j->out.shape[1];
  for (int64_t index = begin / height; index * height < end; index++) {
    ow_band band = {ow_max_i64(begin - index * height, 0), ow_min_i64(end - index * height, height),
                    j->plan};
    ow_scratch_mark mark = ow_scratch_top();
    ((const ow_image_kernel *)j->call->kernel)
        ->band(j->call, band, image_at(j, &j->x, index), image_at(j, &j->out, index));
    ow_scratch_release(mark);
  }
}

// The height, `most` at most, of equal bands that the threads can share evenly.
static int64_t even_band(int64_t rows, int64_t most) {
  int64_t bands = ow_ceil_div(rows, most), threads = ow_min_i64(ow_num_threads(), bands);
  return ow_ceil_div(rows, ow_ceil_div(bands, threads) * threads);
}

void ow_run_image(ow_call *call) {
  const ow_tensor x = ow_as_nhwc(call, &call->tensors[0]);
  const ow_tensor out = ow_as_nhwc(call, &call->tensors[call->op->input_count]);
  // Where the two lie differently in memory, the smaller one is converted.
  const ow_tensor *larger = ow_numel(&x) >= ow_numel(&out) ? &x : &out;
  bool planar = x.shape[3] == out.shape[3] && is_planar(larger) && !is_interleaved(larger);
  bool (*fits)(const ow_tensor *) = planar ? is_planar : is_interleaved;
  job j = {call, x, out, planar ? x.shape[3] : 1, NULL};
  if (!fits(&x)) {
    j.x = scratch_image(&x, planar);
    ow_copy(&j.x, &x);
  }
  if (!fits(&out)) j.out = scratch_image(&out, planar);

  j.plan = ((const ow_image_kernel *)call->kernel)
               ->prepare(call, image_at(&j, &j.x, 0), image_at(&j, &j.out, 0));
  int64_t rows = out.shape[0] * j.planes * out.shape[1];
  int64_t row_bytes = ow_ceil_div(ow_numel(&x) * x.itemsize + ow_numel(&out) * out.itemsize, rows);
  int64_t band = ow_max_i64(BAND_ROWS, OW_GRAIN_BYTES / 2 / row_bytes);
  ow_parallel_for(rows, even_band(rows, band), run_bands, &j);
  if (!fits(&out)) ow_copy(&out, &j.out);
}
