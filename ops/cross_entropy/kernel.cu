#include "softmax.cuh"

// loss = log(sum(exp(x))) - x[target]. Each goes to `out`; or, if there are `sums`, into its
// block's.
template <class T>
__global__ void __launch_bounds__(BLOCK_THREADS, RESIDENT_BLOCKS)
    losses_kernel(const __grid_constant__ class_rows logits,
                  const __grid_constant__ ow_tensor target, int64_t positions, int64_t ignore_index,
                  const __grid_constant__ ow_tensor out, double *sums, ow::Parts parts) {
  double sum = 0;
  each_position(positions, [&](int64_t position, bool is_present) {
    const int64_t wanted = checked_target(target, position, logits.classes, ignore_index);
    const Classes<T> x(logits, position, is_present && wanted != ignore_index);
    const Softmax softmax = softmax_of(x, parts);
    if (!is_present || threadIdx.x || blockIdx.y) return;
    const float picked = wanted == ignore_index ? NAN : ow::widen(x.data[wanted * x.step]);
    // The difference comes first: a large peak would round the logarithm away.
    const float loss = wanted == ignore_index ? 0 : ow_log(softmax.total) + (softmax.peak - picked);
    if (sums) sum += loss;
    else *ow::element<T>(out, position) = ow::narrow<T>(loss);
  });
  if (!sums || blockIdx.y) return;
  sum = ow::column_reduce(sum, ow::Sum());
  if (!threadIdx.x && !threadIdx.y) sums[blockIdx.x] = sum;
}

template <class T>
__global__ void total_kernel(const double *sums, int count, const unsigned long long *divisor,
                             T *out) {
  double sum = 0;
  OW_GRID_STRIDE(k, count) sum += sums[k];
  sum = ow::block_reduce(sum, ow::Sum());
  if (!threadIdx.x) *out = ow::narrow<T>(divisor ? sum / *divisor : sum);
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *logits, const ow_tensor *target,
             int64_t ignore_index, int reduction, const ow_tensor *out) {
  const class_rows split = split_classes(logits);
  const int64_t positions = ow_numel(target);
  ow::Grid grid = grid_over(split, positions);
  double *sums = reduction == REDUCTION_NONE ? nullptr : stream.scratch<double>(grid.blocks.x);
  if (positions) {
    const ow::Parts parts = parts_of(stream, grid, split);
    stream.launch(losses_kernel<T>, grid, split, *target, positions, ignore_index, *out, sums,
                  parts);
  }
  if (!sums) return;
  stream.launch(total_kernel<T>, ow::grid_for(BLOCK_THREADS, BLOCK_THREADS), sums,
                int(grid.blocks.x), divisor_for(stream, target, ignore_index, reduction),
                static_cast<T *>(out->data));
}
