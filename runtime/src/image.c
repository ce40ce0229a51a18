// The image driver: layouts, strides, batches, lists and threads.
#include "opwright/kinds/image.h"

#include "internal.h"

// Bands overlap in what they read, so thin ones repeat work.
enum { BAND_ROWS = 32 };

// In a list, an image is shared among the threads if it is over this part of one thread's work.
enum { LARGEST_PART = 8 };

// A result that must be converted is computed in strips of at least so many rows and bytes. They
// stay in a cache until then.
enum { STRIP_ROWS = 128, STRIP_BYTES = 256 * 1024 };

// With so many images for each thread, a task takes whole ones, and converts them as it goes.
enum { IMAGES_A_THREAD = 4 };

enum { N, H, W, C };

// One call. A tensor that the kernel cannot take as it lies has a stand-in in scratch memory.
typedef struct {
  const ow_call *call;
  const ow_image_kernel *kernel;
  ow_tensor x, out;  // as [N, H, W, C]
  // A task converts each image of `x` that it takes, or each strip of `out`. These have the shapes
  // and strides for that, and no data; or no dimensions, if there is no need.
  ow_tensor own_x, own_out;
  int64_t planes;  // that the kernel takes one by one: an image's channels, or 1
  int64_t layers;  // the same, unless a task needs all planes at once
  int64_t rows;    // of all the results' images and layers, numbered through
  bool streams;    // whether the call, with the rest of its list, is too large for the caches
  const void *plan;
} job;

// Images like those of `like`, with room for `rows` rows of each, and no data yet.
static ow_tensor stand_in(const ow_tensor *like, int64_t rows, bool planar) {
  ow_tensor t = *like;
  t.data = NULL;
  t.stride[N] = rows * t.shape[W] * t.shape[C];
  t.stride[W] = planar ? 1 : t.shape[C];
  t.stride[H] = t.shape[W] * t.stride[W];
  t.stride[C] = planar ? rows * t.shape[W] : 1;
  return t;
}

static ow_tensor allocated(ow_tensor t, int64_t images) {
  t.shape[N] = images;
  t.data = ow_scratch_bytes(images * t.stride[N], t.itemsize);
  return t;
}

// Of the first image of `t`.
static ow_image plane_of(const job *j, const ow_tensor *t, int plane) {
  const int channels = t->shape[C] / j->planes;
  return (ow_image){.data = t->data ? (char *)t->data + plane * t->stride[C] * t->itemsize : NULL,
                    .height = t->shape[H],
                    .width = t->shape[W],
                    .channels = channels,
                    .pitch = t->stride[H] * t->itemsize,
                    .first_channel = plane,
                    .planar = channels > 1 && !ow_is_interleaved(t),
                    .plane_pitch = t->stride[C] * t->itemsize};
}

static bool fits(const job *j, const ow_tensor *t) {
  if (j->kernel->whole_pixels) return ow_is_planar(t) || ow_is_interleaved(t);
  return j->planes > 1 ? ow_is_planar(t) : ow_is_interleaved(t);
}

// Whether the kernel is to see planes. Where the two tensors lie differently in memory, the smaller
// one is converted; but one that must be converted anyway follows the other.
static bool prefers_planes(const ow_tensor *x, const ow_tensor *out) {
  const bool x_is_larger = ow_numel(x) * x->itemsize >= ow_numel(out) * out->itemsize;
  const ow_tensor *lead = x_is_larger ? x : out;
  if (!ow_is_planar(lead) && !ow_is_interleaved(lead)) lead = x_is_larger ? out : x;
  return x->shape[C] == out->shape[C] && ow_is_planar(lead) && !ow_is_interleaved(lead);
}

static int64_t strip_of(const ow_tensor *out) {
  const int64_t row_bytes = out->shape[W] * out->shape[C] * out->itemsize;
  return ow_min_i64(ow_max_i64(STRIP_ROWS, STRIP_BYTES / row_bytes), out->shape[H]);
}

// Its memory is the calling thread's scratch.
static void open_job(job *j, const ow_call *call, bool streams) {
  const ow_tensor x = ow_as_nhwc(call, &call->tensors[0]),
                  out = ow_as_nhwc(call, &call->tensors[1]);
  *j = (job){call, call->kernel, x, out, .planes = 1, .streams = streams};
  const bool planar = prefers_planes(&x, &out);
  if (planar && !j->kernel->whole_pixels) j->planes = x.shape[C];
  if (!fits(j, &out)) j->own_out = stand_in(&out, strip_of(&out), planar);
  if (!fits(j, &x)) {
    const ow_tensor room = stand_in(&x, x.shape[H], planar);
    if (x.shape[N] >= IMAGES_A_THREAD * ow_threads_at_hand()) {
      j->own_x = room;
    } else {
      j->x = allocated(room, x.shape[N]);
      ow_copy_image(&j->x, &x);
    }
  }
  j->layers = j->own_x.ndim || j->own_out.ndim ? 1 : j->planes;
  j->rows = out.shape[N] * j->layers * out.shape[H];
  j->plan = j->kernel->prepare(call, plane_of(j, j->own_x.ndim ? &j->own_x : &j->x, 0),
                               plane_of(j, j->own_out.ndim ? &j->own_out : &j->out, 0));
}

// `x` and `out` are one image each.
static void run_band(const job *j, ow_band band, int layer, const ow_tensor *x,
                     const ow_tensor *out) {
  for (int plane = layer; plane < j->planes; plane += j->layers) {
    ow_scratch_mark mark = ow_scratch_top();
    j->kernel->band(j->call, band, plane_of(j, x, plane), plane_of(j, out, plane));
    ow_scratch_release(mark);
  }
}

static void run_strips(const job *j, ow_band band, const ow_tensor *x, const ow_tensor *out) {
  const ow_tensor room = allocated(j->own_out, 1);
  const int64_t height = band.end - band.begin;
  const int64_t rows = ow_ceil_div(height, ow_ceil_div(height, strip_of(out)));
  for (int64_t top = band.begin; top < band.end; top += rows) {
    const int64_t count = ow_min_i64(rows, band.end - top);
    // The kernel sees an image of the full height, of which only its band is there.
    const ow_tensor whole = ow_slice(room, H, -top, out->shape[H]);
    run_band(j, (ow_band){top, top + count, j->plan}, 0, x, &whole);
    const ow_tensor to = ow_slice(*out, H, top, count), from = ow_slice(room, H, 0, count);
    ow_copy_image(&to, &from);
  }
}

static void run_bands(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  int64_t height = j->out.shape[H];
  if (j->streams && !j->own_out.ndim) ow_begin_streaming();
  for (int64_t index = begin / height; index * height < end; index++) {
    ow_band band = {ow_max_i64(begin - index * height, 0), ow_min_i64(end - index * height, height),
                    j->plan};
    ow_scratch_mark mark = ow_scratch_top();
    const ow_tensor given = ow_slice(j->x, N, index / j->layers, 1),
                    out = ow_slice(j->out, N, index / j->layers, 1);
    const ow_tensor x = j->own_x.ndim ? allocated(j->own_x, 1) : given;
    if (j->own_x.ndim) ow_copy_image(&x, &given);
    if (j->own_out.ndim) run_strips(j, band, &x, &out);
    else run_band(j, band, index % j->layers, &x, &out);
    ow_scratch_release(mark);
  }
  ow_end_streaming();
}

// What a call reads and writes, as a measure of its work.
static int64_t bytes_of(const ow_call *call) {
  const ow_tensor *x = &call->tensors[0], *out = &call->tensors[1];
  return ow_numel(out) ? ow_numel(x) * x->itemsize + ow_numel(out) * out->itemsize : 0;
}

// The height of equal bands that the threads can share evenly.
static int64_t band_of(const job *j) {
  if (j->own_x.ndim)
    return j->out.shape[H] * ow_ceil_div(OW_GRAIN_BYTES / 2 * j->out.shape[N], bytes_of(j->call));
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
  bool streams;
  job *shared;   // NULL for a small image, which one task opens and computes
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
      open_job(&j, s->call, s->streams);
      run_bands(&j, 0, j.rows);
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
    *s = (stretch){call, start, bytes_of(call), ow_outgrows_caches(total), NULL};
    if (s->bytes > large) {
      open_job(s->shared = ow_scratch(job, 1), call, s->streams);
      s->band = band_of(s->shared);
    }
    start += s->bytes;
    s += s->bytes > 0;
  }
  s->start = total;
  ow_parallel_for(total, OW_GRAIN_BYTES / 2, run_stretches, all);
}

void ow_run_image(ow_call *call) {
  if (call->next) return run_list(call);
  job j;
  open_job(&j, call, ow_outgrows_caches(bytes_of(call)));
  ow_parallel_for(j.rows, band_of(&j), run_bands, &j);
}
