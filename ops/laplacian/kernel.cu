// filter2d's correlation. The weights are few enough for the pass to carry them.
#include "ops/filter2d/correlate.cuh"
#include "weights.h"

struct NineWeights {
  float at[9];
  OW_DEVICE float operator[](int k) const { return at[k]; }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, int64_t ksize, double scale, double delta,
             int border, ow::Images<T> out) {
  double exact[9];
  laplacian_weights(exact, ksize, scale);
  NineWeights weights;
  std::copy_n(exact, 9, weights.at);
  correlate(passes, x, laplacian_window(delta, border), weights, out);
}
