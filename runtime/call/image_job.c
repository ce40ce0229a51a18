// Gives an image kernel its tensors in a form that it can take, whatever their strides.
#include "image_job.h"

#include <string.h>

#include "drivers.h"
#include "runtime/base/scratch.h"
#include "runtime/base/streaming.h"
#include "runtime/base/threads.h"
#include "runtime/base/views.h"
#include "runtime/image/copy.h"

// A result that must be converted is computed in strips of at least so many rows and bytes. They
// stay in a cache until then.
enum { STRIP_ROWS = 128, STRIP_BYTES = 256 * 1024 };

// With so many images for each thread, a task takes whole ones, and converts them as it goes.
enum { IMAGES_A_THREAD = 4 };

enum { N, H, W, C };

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
static ow_image plane_of(const ow_image_job *j, const ow_tensor *t, int plane) {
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

static bool fits(const ow_image_job *j, const ow_tensor *t) {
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

// Whether the operator has a `bool alpha`, and it is true. Its kernel then gets `x` interleaved.
static bool has_alpha(const ow_call *call) {
  for (int p = 0; p < call->op->param_count; p++) {
    const ow_param *param = &call->op->params[p];
    if (param->type == OW_BOOL && !call->args[p].none && call->args[p].integer &&
        !strcmp(param->name, "alpha")) {
      return true;
    }
  }
  return false;
}

static int64_t strip_of(const ow_tensor *out) {
  const int64_t row_bytes = out->shape[W] * out->shape[C] * out->itemsize;
  return ow_min_i64(ow_max_i64(STRIP_ROWS, STRIP_BYTES / row_bytes), out->shape[H]);
}

void ow_open_image_job(ow_image_job *j, const ow_call *call, bool streams) {
  const ow_tensor x = ow_as_nhwc(call, &call->tensors[0]),
                  out = ow_as_nhwc(call, &call->tensors[1]);
  *j = (ow_image_job){call, call->kernel, x, out, .planes = 1, .streams = streams};
  const bool alpha = has_alpha(call), planar = !alpha && prefers_planes(&x, &out);
  if (planar && !j->kernel->whole_pixels) j->planes = x.shape[C];
  if (!fits(j, &out)) j->own_out = stand_in(&out, strip_of(&out), planar);
  if (alpha ? !ow_is_interleaved(&x) : !fits(j, &x)) {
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
static void run_band(const ow_image_job *j, ow_band band, int layer, const ow_tensor *x,
                     const ow_tensor *out) {
  for (int plane = layer; plane < j->planes; plane += j->layers) {
    ow_scratch_mark mark = ow_scratch_top();
    j->kernel->band(j->call, band, plane_of(j, x, plane), plane_of(j, out, plane));
    ow_scratch_release(mark);
  }
}

static void run_strips(const ow_image_job *j, ow_band band, const ow_tensor *x,
                       const ow_tensor *out) {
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

void ow_run_image_rows(void *context, int64_t begin, int64_t end) {
  const ow_image_job *j = context;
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

// x is converted whole or an image at a time, and the result at most an image at a time.
ow_scratch_size ow_image_scratch(const ow_call *call) {
  const ow_tensor x = ow_slice(ow_as_nhwc(call, &call->tensors[0]), N, 0, 1),
                  out = ow_slice(ow_as_nhwc(call, &call->tensors[1]), N, 0, 1);
  return (ow_scratch_size){ow_bytes_of(&call->tensors[0]), ow_bytes_of(&x) + ow_bytes_of(&out)};
}
