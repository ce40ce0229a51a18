#include "rotate.cuh"

// A table's gradient is grad * x for cos, and grad * rotate_half(x) for sin. One thread adds up all
// the rows that share an element, so the order is fixed. It adds in double, since they may be
// thousands.
template <class T>
__global__ void sum_table_kernel(Heads<T, 1> grad, Heads<T, 1> x, bool is_sin, Heads<T, 1> out,
                                 Place terms, int64_t positions, int64_t count) {
  OW_GRID_STRIDE(k, count) {
    Place own = {k};
    own.feature = ow::take_digit(own.batch, x.half);
    const bool second = ow::take_digit(own.batch, 2);
    own.position = ow::take_digit(own.batch, positions);
    double sum = 0;
    for (Place at = own; at.batch < own.batch + terms.batch; at.batch++) {
      for (at.head = 0; at.head < terms.head; at.head++) {
        sum += (grad.load(at, second) * x.load(at, second != is_sin)).lane[0];
      }
    }
    out.store(own, second, {ow::real<T>(is_sin && !second ? -sum : sum)});
  }
}

template <class T>
void sum_table(ow::Stream &stream, const ow_tensor *grad, const ow_tensor *x, bool is_sin,
               const ow_tensor *out) {
  const int64_t count = ow_numel(out);
  if (!count) return;
  using View = Heads<T, 1>;
  const ow_tensor table = as_heads(out);
  const Place terms = {x->shape[BATCH] / table.shape[BATCH], x->shape[HEAD]};
  stream.launch(sum_table_kernel<T>, ow::grid_for(count), View(*grad), View(*x), is_sin,
                View(table), terms, x->shape[POSITION], count);
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *grad, const ow_tensor *x, const ow_tensor *cos,
             const ow_tensor *sin, bool need_cos, bool need_sin, const ow_tensor *grad_x,
             const ow_tensor *grad_cos, const ow_tensor *grad_sin) {
  rotate<T, true>(stream, *grad, as_heads(cos), as_heads(sin), *grad_x);
  sum_table<T>(stream, grad, x, false, grad_cos);
  sum_table<T>(stream, grad, x, true, grad_sin);
}
