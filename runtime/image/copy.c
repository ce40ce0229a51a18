// ow_copy_image: which code suits two views of images. kernels/ has the vector code.
#include "opwright/copy.h"

#include <string.h>

#include "kernels/runs.h"
#include "runtime/base/isa.h"
#include "runtime/base/threads.h"
#include "runtime/base/views.h"
#include "runtime/image/copy.h"

#define DECLARE(isa) ow_copy_runs ow_copy_runs_##isa;
#define KERNELS(isa) {ow_copy_runs_##isa}
#include "opwright/kernel_table.h"

enum { N, H, W, C };

// The columns that are copied together where the source is turned, so that its lines stay cached.
enum { TILE_COLUMNS = 64 };

typedef struct {
  ow_tensor to, from;
  void (*copy)(ow_tensor to, ow_tensor from);  // for some rows of one image
} job;

static ow_tensor reversed(ow_tensor t, int dim) {
  t = ow_slice(t, dim, t.shape[dim] - 1, t.shape[dim]);
  t.stride[dim] = -t.stride[dim];
  return t;
}

static bool rows_adjoin(const ow_tensor *t) { return t->stride[H] == t->shape[W] * t->stride[W]; }

// The channels that lie side by side in a pixel of the array that `t` is a view of, if the vector
// code can read those: 1 for planes, 3 or 4. Else 0.
static int channels_side_by_side(const ow_tensor *t) {
  const int64_t step = ow_abs_i64(t->stride[W]);
  if (step == 1) return 1;
  const bool in_order = t->shape[C] == 1 || ow_abs_i64(t->stride[C]) == 1;
  return in_order && (step == 3 || step == 4) && step >= t->shape[C] ? step : 0;
}

static ow_image image_of(const ow_tensor *t) {
  const bool planar = t->stride[W] == 1;
  return (ow_image){.data = t->data,
                    .height = t->shape[H],
                    .width = t->shape[W],
                    .channels = planar ? t->shape[C] : t->stride[W],
                    .pitch = t->stride[H] * t->itemsize,
                    .planar = planar,
                    .plane_pitch = t->stride[C] * t->itemsize};
}

static void copy_elements(ow_tensor to, ow_tensor from) { ow_copy(&to, &from); }

static void copy_in_runs(ow_tensor to, ow_tensor from) {
  if (rows_adjoin(&to) && rows_adjoin(&from)) {
    to.shape[W] = from.shape[W] *= to.shape[H];
    to.shape[H] = from.shape[H] = 1;
  }
  const bool mirrored = from.stride[W] < 0;
  const int side_by_side = channels_side_by_side(&from);
  if (side_by_side > from.shape[C] && to.shape[W] > 1) {
    // What follows the last pixel in memory may not be there to read.
    const int64_t rest = to.shape[W] - 1, last = mirrored ? 0 : rest;
    copy_elements(ow_slice(to, W, last, 1), ow_slice(from, W, last, 1));
    to = ow_slice(to, W, mirrored, rest), from = ow_slice(from, W, mirrored, rest);
  }
  if (to.shape[W] < OW_LONGEST_RUN) return copy_elements(to, from);
  const bool swapped = side_by_side > 1 && from.stride[C] < 0;
  if (mirrored) from = reversed(from, W);
  if (swapped) from = reversed(from, C);
  const ow_run_copy copy = {image_of(&to), image_of(&from), to.itemsize, mirrored, swapped};
  ((ow_copy_runs *)kernels[ow_current_isa()][0])(&copy);
}

static inline __attribute__((always_inline)) void copy_pixels_of(const ow_tensor *to,
                                                                 const ow_tensor *from, int bytes) {
  const int64_t size = to->itemsize, step = from->stride[W] * size, width = to->shape[W];
  const int64_t tile =
      ow_abs_i64(from->stride[W]) > ow_abs_i64(from->stride[H]) ? TILE_COLUMNS : width;
  for (int64_t left = 0; left < width; left += tile) {
    for (int64_t y = 0; y < to->shape[H]; y++) {
      char *target = (char *)to->data + y * to->stride[H] * size + left * bytes;
      const char *source = (char *)from->data + y * from->stride[H] * size + left * step;
#pragma GCC unroll 4
      for (int64_t k = ow_min_i64(tile, width - left); k > 0; k--, target += bytes, source += step)
        memcpy(target, source, bytes);
    }
  }
}

// The pixels of `from` are whole, at any distance, and `to` is interleaved.
static void copy_pixels(ow_tensor to, ow_tensor from) {
  switch (to.shape[C] * to.itemsize) {
    case 3: return copy_pixels_of(&to, &from, 3);
    case 4: return copy_pixels_of(&to, &from, 4);
    case 6: return copy_pixels_of(&to, &from, 6);
    case 8: return copy_pixels_of(&to, &from, 8);
    case 12: return copy_pixels_of(&to, &from, 12);
    default: return copy_pixels_of(&to, &from, 16);
  }
}

static void copy_bands(void *context, int64_t begin, int64_t end) {
  const job *j = context;
  const int64_t height = j->to.shape[H];
  for (int64_t n = begin / height; n * height < end; n++) {
    const int64_t top = ow_max_i64(begin - n * height, 0);
    const int64_t count = ow_min_i64(end - n * height, height) - top;
    j->copy(ow_slice(ow_slice(j->to, N, n, 1), H, top, count),
            ow_slice(ow_slice(j->from, N, n, 1), H, top, count));
  }
}

void ow_copy_image(const ow_tensor *to, const ow_tensor *from) {
  job j = {*to, *from};
  for (int dim = W; dim <= C; dim++) {
    if (to->stride[dim] < 0) j.to = reversed(j.to, dim), j.from = reversed(j.from, dim);
  }
  const int64_t channels = to->shape[C], row_bytes = to->shape[W] * channels * to->itemsize;
  const bool is_usual =
      to->itemsize <= 4 && to->shape[W] > 1 && (channels == 1 || channels == 3 || channels == 4);
  const bool interleaves = ow_is_interleaved(&j.to);
  if (is_usual && (interleaves || ow_is_planar(&j.to)) && channels_side_by_side(&j.from))
    j.copy = copy_in_runs;
  else if (is_usual && interleaves && channels > 1 && j.from.stride[C] == 1) j.copy = copy_pixels;
  else return ow_copy(to, from);
  ow_parallel_for(to->shape[N] * to->shape[H], OW_GRAIN_BYTES / row_bytes, copy_bands, &j);
}
