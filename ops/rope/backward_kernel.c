// grad_x is grad rotated back. The tables' gradients are sums over the rows that share them.
#include "rotate.h"

// This many rows are added plainly, and then carried into a Kahan sum.
#define RECENT_ROWS 8

// The transpose of the forward rotation.
OW_KERNEL void rotate_row(int64_t half, const ow_t *grad, const ow_t *cos, const ow_t *sin,
                          ow_t *out) {
  OW_FOR(i, ow_row_of(half), ({
           ow_vec a = ow_load(grad, i), b = ow_load(grad + half, i);
           ow_vec first = ow_fma(a, ow_load(cos, i), b * ow_load(sin + half, i));
           ow_vec second = ow_fma(b, ow_load(cos + half, i), -(a * ow_load(sin, i)));
           ow_store(out, i, first);
           ow_store(out + half, i, second);
         }));
}

// A table's gradient is grad * x for cos, and grad * rotate_half(x) for sin, summed over the rows
// that share it.
typedef struct {
  ow_tensor grad, x, out;
  bool is_sin;
} table_sum;

OW_KERNEL void add_row(int64_t half, bool is_sin, const ow_t *grad, const ow_t *x, ow_real *sums) {
  OW_FOR(i, ow_row_of(half), ({
           ow_vec a = ow_load(x, i), b = ow_load(x + half, i);
           ow_accumulate(sums, i, ow_load(grad, i) * (is_sin ? -b : a));
           ow_accumulate(sums + half, i, ow_load(grad + half, i) * (is_sin ? a : b));
         }));
}

static void sum_table_rows(void *context, int64_t begin, int64_t end) {
  const table_sum *t = context;
  const int64_t *shape = t->x.shape, length = shape[FEATURE];
  const int64_t terms = shape[BATCH] / t->out.shape[BATCH] * shape[HEAD];
  ow_real *sums = ow_scratch(ow_real, 2 * length), *recent = sums + length;
  for (int64_t k = begin; k < end; k++) {
    const int64_t own = k / shape[POSITION], position = k % shape[POSITION];
    memset(sums, 0, 2 * length * sizeof *sums);
    for (int64_t n = 0; n < terms; n++) {
      const int64_t batch = own + n / shape[HEAD], head = n % shape[HEAD];
      if (n % RECENT_ROWS == 0) ow_carry(sums, recent, length);
      add_row(length / 2, t->is_sin, row_at(&t->grad, batch, head, position),
              row_at(&t->x, batch, head, position), recent);
    }
    ow_total(row_at(&t->out, own, 0, position), sums, 2, length);
  }
}

static void sum_table(const ow_tensor *grad, const ow_tensor *x, bool is_sin,
                      const ow_tensor *out) {
  if (!ow_numel(out)) return;
  const ow_tensor computed = output_rows(out);
  table_sum t = {*grad, input_rows(x), as_heads(&computed), is_sin};
  const int64_t rows = t.out.shape[BATCH] * t.out.shape[POSITION];
  ow_parallel_for(rows, rows * GRAIN_BYTES / (ow_numel(x) * sizeof(ow_t) + 1), sum_table_rows, &t);
  copy_back(out, &computed);
}

OW_KERNEL void kernel(const ow_tensor *grad, const ow_tensor *x, const ow_tensor *cos,
                      const ow_tensor *sin, bool need_cos, bool need_sin, const ow_tensor *grad_x,
                      const ow_tensor *grad_cos, const ow_tensor *grad_sin) {
  const ow_tensor given = input_rows(grad);
  rotate(&given, cos, sin, grad_x);
  sum_table(&given, x, false, grad_cos);
  sum_table(&given, x, true, grad_sin);
}
