// The weights go to the device as the arguments of passes, which a graph keeps. Then correlate.cuh
// applies them.
#include "correlate.cuh"

struct UploadWeights {
  static constexpr int THREADS = 64;
  static constexpr bool IN_SHARED = true;
  float weights[THREADS];
  float *to;
  OW_DEVICE void operator()(ow::Block) const { to[threadIdx.x] = weights[threadIdx.x]; }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow_floats weights, ow_ints ksize,
             ow_ints anchor, double delta, int border, ow::Images<T> out) {
  constexpr int PART = UploadWeights::THREADS;
  float *uploaded = passes.scratch<float>(ow_round_up(weights.count, PART));
  for (int64_t done = 0; done < weights.count; done += PART) {
    UploadWeights part = {{}, uploaded + done};
    std::copy_n(weights.items + done, ow_min_i64(weights.count - done, PART), part.weights);
    passes.run_blocks(part, 1);
  }
  correlate<T, const float *>(passes, x, window_of(ksize.items, anchor.items, delta, border),
                              uploaded, out);
}
