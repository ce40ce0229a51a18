#include "opwright/cuda/custom.cuh"
#include "terms.h"

// One space, with one tensor's strides.
static ow_tensor view_of(const ow_space &space, int tensor, void *data) {
  ow_tensor view = {data};
  view.ndim = space.ndim;
  for (int d = 0; d < space.ndim; d++)
    view.shape[d] = space.shape[d], view.stride[d] = space.stride[tensor][d];
  return view;
}

// A block sums one group of terms for each of its results. Its x dimension runs along the terms
// if ALONG, else along the results, whichever lie closer together.
template <class T, class Out, bool ALONG>
__global__ void sum_groups(const __grid_constant__ ow_tensor kept,
                           const __grid_constant__ ow_tensor summed,
                           const __grid_constant__ ow_tensor out, int64_t results, int64_t terms) {
  const int64_t result_lanes = ALONG ? blockDim.y : blockDim.x,
                lanes = ALONG ? blockDim.x : blockDim.y;
  for (int64_t first = blockIdx.x * result_lanes; first < results;
       first += gridDim.x * result_lanes) {
    const int64_t result = first + (ALONG ? threadIdx.y : threadIdx.x);
    const int64_t lane = ALONG ? threadIdx.x : threadIdx.y;
    float sum = 0, lost = 0;
    if (result < results) {
      const int64_t offset = ow::element<T>(kept, result) - static_cast<T *>(kept.data);
      for (int64_t term = blockIdx.y * lanes + lane; term < terms; term += gridDim.y * lanes) {
        const float added = ow::widen(ow::element<T>(summed, term)[offset]) + lost, before = sum;
        sum += added;
        lost = fabsf(sum) < INFINITY ? added - (sum - before) : 0;
      }
    }
    sum = ALONG ? ow::block_reduce(sum, ow::Sum()) : ow::column_reduce(sum, ow::Sum());
    if (result < results && lane == 0)
      *ow::element<Out>(out, blockIdx.y * results + result) = ow::narrow<Out>(sum);
  }
}

template <class T, class Out>
void launch(ow::Stream &stream, const ow_tensor &kept, const ow_tensor &summed,
            const ow_tensor &out, int64_t groups) {
  const int64_t results = ow_numel(&kept), terms = ow_numel(&summed);
  const bool along = terms >= 32 && (results == 1 || ow_abs_i64(summed.stride[summed.ndim - 1]) <
                                                         ow_abs_i64(kept.stride[kept.ndim - 1]));
  const unsigned blocks = ow_min_i64(ow_ceil_div(results, along ? 4 : 32), 1 << 20);
  stream.launch(along ? sum_groups<T, Out, true> : sum_groups<T, Out, false>,
                {dim3(blocks, groups), dim3(32, 4)}, kept, summed, out, results, terms);
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *grad, const ow_tensor *, const ow_tensor *out) {
  const sum_plan plan = plan_sum(grad, out);
  const ow_tensor kept = view_of(plan.kept, 0, grad->data),
                  summed = view_of(plan.summed, 0, grad->data);
  const ow_tensor sums = view_of(plan.kept, 1, out->data);
  // Few results would leave the device idle, so groups of their terms are summed first.
  const int64_t groups = ow_min_i64(plan.terms / 256, ow_min_i64((1 << 16) / plan.results, 1024));
  if (groups < 2) return launch<T, T>(stream, kept, summed, sums, 1);
  float *partial = stream.scratch<float>(groups * plan.results);
  const auto line = [&](int64_t size, int64_t stride) {
    return ow_tensor{partial, ow_float32, sizeof(float), 1, {size}, {stride}};
  };
  launch<T, float>(stream, kept, summed, line(groups * plan.results, 1), groups);
  launch<float, T>(stream, line(plan.results, 1), line(groups, plan.results), sums, 1);
}
