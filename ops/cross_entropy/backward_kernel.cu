#include "softmax.cuh"

// grad_logits = (softmax(logits) - one_hot(target)) * the gradient of that position's loss.
template <class T>
__global__ void __launch_bounds__(BLOCK_THREADS, RESIDENT_BLOCKS)
    gradient_kernel(const __grid_constant__ ow_tensor grad,
                    const __grid_constant__ class_rows logits,
                    const __grid_constant__ ow_tensor target, int64_t positions,
                    int64_t ignore_index, const unsigned long long *divisor,
                    const __grid_constant__ class_rows out, ow::Parts parts) {
  each_position(positions, [&](int64_t position, bool is_present) {
    const int64_t wanted = checked_target(target, position, logits.classes, ignore_index);
    const bool counts = wanted != ignore_index;
    const Classes<T> x(logits, position, is_present && counts), result(out, position, is_present);
    const Softmax softmax = softmax_of(x, parts);
    // A reduced loss's gradient has no dimensions, so every position finds its one element.
    const float given = ow::widen(*ow::element<T>(grad, position));
    const float share = divisor ? given / *divisor : given, inverse = 1 / softmax.total;
    result.each([&](int64_t at) {
      const auto probabilities = ow_exp(x.load(at) - softmax.peak) * inverse;
      result.store(at, ow::make_pack<float, Classes<T>::N>([&](int k) {
                     return counts ? (probabilities.lane[k] - (at + k == wanted)) * share : 0;
                   }));
    });
  });
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *grad, const ow_tensor *logits,
             const ow_tensor *target, int64_t ignore_index, int reduction, const ow_tensor *out) {
  const class_rows split = split_classes(logits);
  const int64_t positions = ow_numel(target);
  if (!positions) return;
  ow::Grid grid = grid_over(split, positions);
  const ow::Parts parts = parts_of(stream, grid, split);
  stream.launch(gradient_kernel<T>, grid, *grad, split, *target, positions, ignore_index,
                divisor_for(stream, target, ignore_index, reduction), split_classes(out), parts);
}
