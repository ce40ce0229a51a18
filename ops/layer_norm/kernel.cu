#include "moments.cuh"

OW_KERNEL void kernel(const auto &row, auto x, auto weight, auto bias, auto eps, auto out) {
  const auto values = row.keep(x);
  const auto m = moments_of(row, values, eps);
  row.each([&](auto i) {
    const auto unit = m.standardise(values(i)), scaled = weight ? unit * weight(i) : unit;
    out.store(i, bias ? scaled + bias(i) : scaled);
  });
}
