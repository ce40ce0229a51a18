// A table's gradient is grad * x for cos, and grad * rotate_half(x) for sin, summed over the rows
// that share it. The pass that sums them also rotates the gradient, so that it is read once.
#include "rotate.cuh"

constexpr int ACROSS = 16, DOWN = 16;  // a block's packs of a table, and its threads for each

template <class T, int N>
struct Tables {
  Rotation<T, N, true> rotation;  // of the gradient
  Heads<T, N> x, cos, sin;        // a table that this pass leaves out has no data
  Place sizes;                    // of a table, in packs
  int64_t heads, terms;           // the rows that share a table's
};

// The order of the sums is fixed. They are in double, since the terms may be thousands.
template <class T, int N>
__global__ void __launch_bounds__(ACROSS *DOWN, 1)
    tables_kernel(const __grid_constant__ Tables<T, N> p) {
  Place own = {int64_t(blockIdx.x) * ACROSS + threadIdx.x};
  own.feature = ow::take_digit(own.batch, p.sizes.feature) * N;
  own.position = ow::take_digit(own.batch, p.sizes.position);
  const bool exists = own.batch < p.sizes.batch;
  double sums[4][N] = {};
  for (int64_t term = threadIdx.y; exists && term < p.terms; term += DOWN) {
    Place at = own;
    int64_t batch = term;
    at.head = ow::take_digit(batch, p.heads), at.batch += batch;
    const auto a = p.rotation.x.load(at, false), b = p.rotation.x.load(at, true);
    const auto first = p.x.load(at, false), second = p.x.load(at, true);
    if (p.rotation.out.data) p.rotation.write(at, a, b);
#pragma unroll
    for (int k = 0; k < N; k++) {
      sums[0][k] += a.lane[k] * first.lane[k], sums[1][k] += b.lane[k] * second.lane[k];
      sums[2][k] -= a.lane[k] * second.lane[k], sums[3][k] += b.lane[k] * first.lane[k];
    }
  }
#pragma unroll
  for (int s = 0; s < 4; s++) {
    const Heads<T, N> &table = s < 2 ? p.cos : p.sin;
    if (!table.data) continue;
    const auto total = ow::make_pack<ow::real<T>, N>(
        [&](int k) { return ow::column_reduce(sums[s][k], ow::Sum()); });
    if (exists && threadIdx.y == 0) table.store(own, s % 2, total);
  }
}

// Tables of one shape share a pass.
template <class T, int N = ow::pack_size<T>>
void sum_tables(ow::Stream &stream, const ow_tensor &grad, const ow_tensor &x, const ow_tensor &cos,
                const ow_tensor &sin, const ow_tensor &grad_x, const ow_tensor &grad_cos,
                const ow_tensor &grad_sin) {
  for (const ow_tensor *t : {&grad, &x, &cos, &sin, &grad_x, &grad_cos, &grad_sin}) {
    if (N > 1 && t->data && t->stride[FEATURE] != 1)
      return sum_tables<T, 1>(stream, grad, x, cos, sin, grad_x, grad_cos, grad_sin);
  }
  if (grad_cos.data && grad_sin.data && grad_cos.shape[BATCH] != grad_sin.shape[BATCH]) {
    sum_tables<T, N>(stream, grad, x, cos, sin, grad_x, grad_cos, {});
    return sum_tables<T, N>(stream, grad, x, cos, sin, {}, {}, grad_sin);
  }
  const int64_t batch = (grad_cos.data ? grad_cos : grad_sin).shape[BATCH], heads = x.shape[HEAD];
  const Place sizes = {batch, 1, x.shape[POSITION], ow_ceil_div(x.shape[FEATURE] / 2, N)};
  const Tables<T, N> p = {{grad, cos, sin, grad_x},      x, grad_cos, grad_sin, sizes, heads,
                          x.shape[BATCH] / batch * heads};
  const dim3 blocks = ow::grid_for(batch * sizes.position * sizes.feature, ACROSS).blocks;
  stream.launch(tables_kernel<T, N>, {blocks, dim3(ACROSS, DOWN)}, p);
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *grad, const ow_tensor *x, const ow_tensor *cos,
             const ow_tensor *sin, bool need_cos, bool need_sin, const ow_tensor *grad_x,
             const ow_tensor *grad_cos, const ow_tensor *grad_sin) {
  const auto wanted = [](const ow_tensor *t) { return ow_numel(t) ? as_heads(t) : ow_tensor{}; };
  if (ow_numel(grad_cos) || ow_numel(grad_sin))
    sum_tables<T>(stream, *grad, *x, as_heads(cos), as_heads(sin), *grad_x, wanted(grad_cos),
                  wanted(grad_sin));
  else rotate<T, true>(stream, *grad, as_heads(cos), as_heads(sin), *grad_x);
}
