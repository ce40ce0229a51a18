// The image driver: layouts, strides, batches, lists and threads.
#include "opwright/kinds/image.h"

#include "internal.h"

// Bands overlap in what they read, so thin ones repeat work.
enum { BAND_ROWS = 32 };

// In a list, an image is shared among the threads if it is over this part of one thread's work.
enum { LARGEST_PART = 8 };

// One call, with its tensors as the kernel can take them.
typedef struct {
  const ow_call *call;
  const ow_image_kernel *kernel;
  ow_tensor x, out;  // as [N, H, W, C]
  int64_t planes;    // of each image: its channels if planar, else 1
  int64_t rows;      // of all the results' images and planes, numbered through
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
  const int plane = index % j->planes, channels = t->shape[3] / j->planes;
  const int64_t offset = index / j->planes * t->stride[0] + plane * t->stride[3];
  return (ow_image){.data = (char *)t->data + offset * t->itemsize,
                    .height = t->shape[1],
                    .width = t->shape[2],
                    .channels = channels,
                    .pitch = t->stride[1] * t->itemsize,
                    .first_channel = plane,
                    .planar = channels > 1 && !is_interleaved(t),
                    .plane_pitch = t->stride[3] * t->itemsize};
}

static bool fits(const job *j, const ow_tensor *t) {
  if (j->kernel->whole_pixels) return is_planar(t) || is_interleaved(t);
  return j->planes > 1 ? is_planar(t) : is_interleaved(t);
}

// Its memory is the calling thread's scratch.
static void open_job(job *j, const ow_call *call) {
  const ow_tensor x = ow_as_nhwc(call, &call->tensors[0]),
                  out = ow_as_nhwc(call, &call->tensors[1]);
  *j = (job){call, call->kernel, x, out, .planes = 1};
  // Where the two lie differently in memory, the smaller one is converted.
  const ow_tensor *larger = ow_numel(&x) >= ow_numel(&out) ? &x : &out;
  const bool planar = x.shape[3] == out.shape[3] && is_planar(larger) && !is_interleaved(larger);
  if (planar && !j->kernel->whole_pixels) j->planes = x.shape[3];
  if (!fits(j, &x)) {
    j->x = scratch_image(&x, planar);
    ow_copy(&j->x, &x);
  }
  if (!fits(j, &out)) j->out = scratch_image(&out, planar);
  j->rows = out.shape[0] * j->planes * out.shape[1];
  j->plan = j->kernel->prepare(call, image_at(j, &j->x, 0), image_at(j, &j->out, 0));
}

static void close_job(const job *j) {
  const ow_tensor out = ow_as_nhwc(j->call, &j->call->tensors[1]);
  if (j->out.data != out.data) ow_copy(&out, &j->out);
}

static void run_bands(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  int64_t height = j->out.shape[1];
  for (int64_t index = begin / height; index * height < end; index++) {
    ow_band band = {ow_max_i64(begin - index * height, 0), ow_min_i64(end - index * height, height),
                    j->plan};
    ow_scratch_mark mark = ow_scratch_top();
    j->kernel->band(j->call, band, image_at(j, &j->x, index), image_at(j, &j->out, index));
    ow_scratch_release(mark);
  }
}

// What a call reads and writes, as a measure of its work.
static int64_t bytes_of(const ow_call *call) {
  const ow_tensor *x = &call->tensors[0], *out = &call->tensors[1];
  return ow_numel(out) ? ow_numel(x) * x->itemsize + ow_numel(out) * out->itemsize : 0;
}

// The height of equal bands that the threads can share evenly.
static int64_t band_of(const job *j) {
  const int64_t row_bytes = ow_ceil_div(bytes_of(j->call), j->rows);
  const int64_t most = ow_max_i64(BAND_ROWS, OW_GRAIN_BYTES / 2 / row_bytes);
  const int64_t bands = ow_ceil_div(j->rows, most), threads = ow_min_i64(ow_num_threads(), bands);
  return ow_ceil_div(j->rows, ow_ceil_div(bands, threads) * threads);
}

// A list's work is a range of bytes, of which each image has a stretch. A task takes the small
// images that start in its piece, and the bands of the large ones that do.
typedef struct {
  const ow_call *call;
  int64_t start, bytes;
  job *shared;   // NULL for a small image, which one task opens, computes and closes
  int64_t band;  // of a shared image. Tasks must agree on it, and torch's threads may count
                 // differently.
} stretch;

// The first row of the first band that starts at byte `at` or later.
static int64_t row_at(const stretch *s, int64_t at) {
  const int64_t rows = s->shared->rows, band = s->band;
  const int64_t band_bytes = ow_max_i64(s->bytes / ow_ceil_div(rows, band), 1);
  if (at >= s->start + s->bytes) return rows;
  return ow_min_i64(ow_ceil_div(ow_max_i64(at - s->start, 0), band_bytes) * band, rows);
}

static void run_stretches(void *context, int64_t begin, int64_t end) {
  for (const stretch *s = context; s->start < end; s++) {
    if (s->start + s->bytes <= begin) continue;
    if (s->shared) {
      const int64_t first = row_at(s, begin), last = row_at(s, end);
      if (first < last) run_bands(s->shared, first, last);
    } else if (s->start >= begin) {
      ow_scratch_mark mark = ow_scratch_top();
      job j;
      open_job(&j, s->call);
      run_bands(&j, 0, j.rows);
      close_job(&j);
      ow_scratch_release(mark);
    }
  }
}

static void run_list(const ow_call *first) {
  int64_t count = 0, total = 0;
  for (const ow_call *call = first; call; call = call->next) count++, total += bytes_of(call);
  const int64_t large = ow_max_i64(total / ow_num_threads() / LARGEST_PART, OW_GRAIN_BYTES);
  stretch *all = ow_scratch(stretch, count + 1), *s = all;
  int64_t start = 0;
  for (const ow_call *call = first; call; call = call->next) {
    *s = (stretch){call, start, bytes_of(call), NULL};
    if (s->bytes > large) {
      open_job(s->shared = ow_scratch(job, 1), call);
      s->band = band_of(s->shared);
    }
    start += s->bytes;
    s += s->bytes > 0;
  }
  s->start = total;
  ow_parallel_for(total, OW_GRAIN_BYTES / 2, run_stretches, all);
  while (s-- > all) {
    if (s->shared) close_job(s->shared);
  }
}

void ow_run_image(ow_call *call) {
  if (call->next) return run_list(call);
  job j;
  open_job(&j, call);
  ow_parallel_for(j.rows, band_of(&j), run_bands, &j);
  close_job(&j);
}
