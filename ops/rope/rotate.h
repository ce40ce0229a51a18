// Applies rotate_row to every row, in the order in which the result lies in memory.
#ifndef OPS_ROPE_ROTATE_H_
#define OPS_ROPE_ROTATE_H_

#include "rows.h"

// The positions of a run take about this much of each table, so that the next head finds it in
// cache.
#define RUN_BYTES 16384
#define AHEAD_BYTES 1024
#define LINE_BYTES 64

typedef struct {
  ow_tensor x, cos, sin, out;
  // A run is up to `run` rows along dimension `inner`; `runs` of them span it.
  int inner, outer;
  int64_t run, runs;
} rotation;

// The file that includes this defines it. `half` is the length of each half of a row.
OW_KERNEL void rotate_row(int64_t half, const ow_t *x, const ow_t *cos, const ow_t *sin, ow_t *out);

// The hardware does not foresee stores that alternate between the halves of a row.
OW_KERNEL void prefetch(const void *row, int64_t bytes) {
  for (int64_t k = 0; k < bytes; k += LINE_BYTES) __builtin_prefetch((char *)row + AHEAD_BYTES + k);
}

static void rotate_runs(void *context, int64_t begin, int64_t end) {
  const rotation *r = context;
  const int64_t *shape = r->x.shape, half = shape[FEATURE] / 2;
  const int64_t x_step = r->x.stride[r->inner], out_step = r->out.stride[r->inner];
  const int64_t cos_step = r->cos.stride[r->inner], sin_step = r->sin.stride[r->inner];
  for (int64_t k = begin; k < end; k++) {
    int64_t at[RANK], band = k / shape[r->outer];
    at[BATCH] = band / r->runs, at[r->inner] = band % r->runs * r->run;
    at[r->outer] = k % shape[r->outer];
    const ow_t *x = row_at(&r->x, at[BATCH], at[HEAD], at[POSITION]);
    const ow_t *cos = row_at(&r->cos, at[BATCH], at[HEAD], at[POSITION]);
    const ow_t *sin = row_at(&r->sin, at[BATCH], at[HEAD], at[POSITION]);
    ow_t *out = row_at(&r->out, at[BATCH], at[HEAD], at[POSITION]);
    const int64_t rows = ow_min_i64(r->run, shape[r->inner] - at[r->inner]);
    for (int64_t n = 0; n < rows; n++) {
      prefetch(out + n * out_step, shape[FEATURE] * sizeof *out);
      rotate_row(half, x + n * x_step, cos + n * cos_step, sin + n * sin_step, out + n * out_step);
    }
  }
}

static void rotate(const ow_tensor *x, const ow_tensor *cos, const ow_tensor *sin,
                   const ow_tensor *out) {
  if (!ow_numel(x)) return;
  const ow_tensor cos_rows = input_rows(cos), sin_rows = input_rows(sin);
  rotation r = {input_rows(x), as_heads(&cos_rows), as_heads(&sin_rows), output_rows(out)};
  const int64_t *shape = x->shape, row_bytes = shape[FEATURE] * sizeof(ow_t);
  if (has_heads_inside(&r.out)) r.inner = HEAD, r.outer = POSITION, r.run = shape[HEAD];
  else r.inner = POSITION, r.outer = HEAD, r.run = ow_ceil_div(RUN_BYTES, row_bytes);
  r.runs = ow_ceil_div(shape[r.inner], r.run);
  const int64_t run_bytes = ow_min_i64(r.run, shape[r.inner]) * row_bytes;
  ow_parallel_for(shape[BATCH] * r.runs * shape[r.outer], GRAIN_BYTES / run_bytes, rotate_runs, &r);
  copy_back(out, &r.out);
}

#endif
