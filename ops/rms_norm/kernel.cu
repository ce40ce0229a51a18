#include "scaling.cuh"

OW_KERNEL void kernel(const auto &row, auto x, auto weight, auto eps, auto out) {
  const auto values = row.keep(x);
  const auto s = scaling_of(row, values, eps);
  row.each([&](auto i) { out.store(i, s.normalise(values(i)) * weight(i)); });
}
