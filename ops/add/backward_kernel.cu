#include "opwright/cuda/custom.cuh"
#include "opwright/cuda/space.cuh"

// A block sums one group of terms for each of its results. Its x dimension runs along the terms
// if ALONG, else along the results, whichever lie closer together.
template <class T, class Out, bool ALONG>
__global__ void sum_groups(const __grid_constant__ ow::Space<2> kept,
                           const __grid_constant__ ow::Space<1> summed, const T *grad, Out *out) {
  const int64_t width = ALONG ? blockDim.y : blockDim.x, lanes = ALONG ? blockDim.x : blockDim.y;
  const int64_t lane = ALONG ? threadIdx.x : threadIdx.y;
  for (int64_t first = blockIdx.x * width; first < kept.size; first += gridDim.x * width) {
    const int64_t result = first + (ALONG ? threadIdx.y : threadIdx.x);
    float sum = 0, lost = 0;
    if (result < kept.size) {
      const T *terms = grad + kept.offset(0, result);
      for (int64_t k = blockIdx.y * lanes + lane; k < summed.size; k += gridDim.y * lanes) {
        const float added = ow::widen(terms[summed.offset(0, k)]) + lost, before = sum;
        sum += added;
        lost = fabsf(sum) < INFINITY ? added - (sum - before) : 0;
      }
    }
    sum = ALONG ? ow::block_reduce(sum, ow::Sum()) : ow::column_reduce(sum, ow::Sum());
    if (result < kept.size && lane == 0)
      out[blockIdx.y * kept.size + kept.offset(1, result)] = ow::narrow<Out>(sum);
  }
}

template <class T, class Out>
void launch(ow::Stream &stream, const ow_sum_plan &plan, const T *grad, Out *out, int64_t groups) {
  const ow::Space<2> kept = plan.kept;
  const ow::Space<1> summed = plan.summed;
  const bool along = summed.size >= 32 && ow_abs_i64(summed.stride[0][summed.ndim - 1]) == 1;
  const unsigned blocks = ow_min_i64(ow_ceil_div(kept.size, along ? 4 : 32), 1 << 20);
  stream.launch(along ? sum_groups<T, Out, true> : sum_groups<T, Out, false>,
                {dim3(blocks, groups), dim3(32, 4)}, kept, summed, grad, out);
}

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *grad, const ow_tensor *, const ow_tensor *out) {
  ow_tensor tensors[] = {*grad, *out};
  ow_sum_plan plan;
  ow_plan_sum(&plan, tensors, 2);
  const T *terms = static_cast<const T *>(grad->data);
  // Few results would leave the device idle, so groups of their terms are summed first.
  const int64_t results = ow_numel(out);
  const int64_t groups =
      ow_min_i64(ow_space_size(&plan.summed) / 256, ow_min_i64((1 << 16) / results, 1024));
  if (groups < 2) return launch(stream, plan, terms, static_cast<T *>(out->data), 1);

  float *partial = stream.scratch<float>(groups * results);
  ow_set_contiguous_strides(&tensors[1]);
  ow_plan_sum(&plan, tensors, 2);
  launch(stream, plan, terms, partial, groups);
  tensors[0] = tensors[1], tensors[1] = *out;
  ow_plan_sum(&plan, tensors, 2);
  plan.summed.shape[0] = groups, plan.summed.stride[0][0] = results;
  launch<float>(stream, plan, partial, static_cast<T *>(out->data), 1);
}
