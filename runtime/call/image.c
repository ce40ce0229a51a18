// The image driver: shares the rows of a batch, or of a list, among the threads.
#include "image_job.h"
#include "runtime/base/scratch.h"
#include "runtime/base/streaming.h"
#include "runtime/base/threads.h"

// Bands overlap in what they read, so thin ones repeat work.
enum { BAND_ROWS = 32 };

// In a list, an image is shared among the threads if it is over this part of one thread's work.
enum { LARGEST_PART = 8 };

// What a call reads and writes, as a measure of its work.
static int64_t bytes_of(const ow_call *call) {
  const ow_tensor *x = &call->tensors[0], *out = &call->tensors[1];
  return ow_numel(out) ? ow_numel(x) * x->itemsize + ow_numel(out) * out->itemsize : 0;
}

// The height of equal bands that the threads can share evenly.
static int64_t band_of(const ow_image_job *j) {
  const int64_t images = j->out.shape[0], height = j->out.shape[1];
  if (j->own_x.ndim) return height * ow_ceil_div(OW_GRAIN_BYTES / 2 * images, bytes_of(j->call));
  if (j->kernel->is_light && ow_bytes_of(&j->out) <= OW_LIGHT_BYTES) return j->rows;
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
  ow_image_job *shared;  // NULL for a small image, which one task opens and computes
  int64_t band;          // of a shared image. Tasks must agree on it, and torch's threads may count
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
      if (first < last) ow_run_image_rows(s->shared, first, last);
    } else if (s->start >= begin) {
      ow_scratch_mark mark = ow_scratch_top();
      ow_image_job j;
      ow_open_image_job(&j, s->call, s->streams);
      ow_parallel_for(j.rows, band_of(&j), ow_run_image_rows, &j);  // here, but interruptible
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
      ow_open_image_job(s->shared = ow_scratch(ow_image_job, 1), call, s->streams);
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
  ow_image_job j;
  ow_open_image_job(&j, call, ow_outgrows_caches(bytes_of(call)));
  ow_parallel_for(j.rows, band_of(&j), ow_run_image_rows, &j);
}
