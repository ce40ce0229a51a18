// ow::gemm on small integers, whose sums are exact: every path, edge and order of threads.
#include <stdio.h>

#include "opwright/cuda/gemm.cuh"

namespace {

__host__ __device__ int entry(int64_t batch, int64_t outer, int64_t k, int salt) {
  return int((batch * 5 + outer * salt + k * k + outer * k) % 11) - 5;
}

struct Product : ow::Gemm {
  float *c;

  OW_DEVICE float a(int64_t batch, int64_t i, int64_t d) const {
    return batch < batches && i < m && d < k ? entry(batch, i, d, 3) : NAN;
  }
  OW_DEVICE float b(int64_t batch, int64_t d, int64_t j) const {
    return batch < batches && j < n && d < k ? entry(batch, j, d, 7) : NAN;
  }
  // The half shows an element that is stored twice, or never.
  OW_DEVICE void store(int64_t batch, int64_t i, int64_t j, float sum) const {
    c[(batch * m + i) * n + j] += sum + 0.5f;
  }
};

int64_t count_wrong(const ow::Gemm &p) {
  std::vector<float> c(p.batches * p.m * p.n + 1);
  ow::Stream stream(nullptr);
  float *device = stream.zeros<float>(c.size());
  ow::gemm(stream, Product{p, device});
  ow::check(
      cudaMemcpyAsync(c.data(), device, c.size() * sizeof(float), cudaMemcpyDeviceToHost, nullptr));
  ow::check(cudaStreamSynchronize(nullptr));
  int64_t wrong = c.back() != 0;
  for (int64_t at = 0; at < p.batches * p.m * p.n; at++) {
    const int64_t batch = at / p.n / p.m, i = at / p.n % p.m, j = at % p.n;
    int sum = 0;
    for (int64_t d = 0; d < p.k; d++) sum += entry(batch, i, d, 3) * entry(batch, j, d, 7);
    wrong += c[at] != sum + 0.5f;
  }
  return wrong;
}

}  // namespace

int main() {
  const int64_t sizes[][4] = {{0, 3, 3, 3},    {1, 0, 3, 3},     {2, 3, 2, 0},    {1, 9, 9, 0},
                              {3, 1, 1, 1},    {2, 1, 300, 70},  {2, 300, 7, 9},  {1, 8, 33, 600},
                              {2, 2, 3, 9000}, {2, 130, 65, 17}, {1, 70, 9, 128}, {2, 9, 10, 1700}};
  int failures = 0;
  const ow_status status = ow::guarded(0, [&] {
    for (const auto &[batches, m, n, k] : sizes) {
      for (int order : {0, 3, 5, 6}) {
        const int64_t wrong =
            count_wrong({batches, m, n, k, bool(order & 1), bool(order & 2), bool(order & 4)});
        if (wrong) printf("%ld x %ld x %ld, order %d: %ld wrong\n", m, n, k, order, wrong);
        failures += wrong > 0;
      }
    }
  });
  if (status) fprintf(stderr, "%s\n", ow_last_error());
  return status || failures;
}
