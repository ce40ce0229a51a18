#include "opwright/cuda/rowwise.cuh"

OW_KERNEL void kernel(const auto &row, auto x, auto seed, auto out) {
  const auto other = ow_next_draw(seed);
  row.each([&](auto i) {
    out.store(i, ow_select(ow_uniform_at(seed, i) < ow_uniform_at(other, i), x(i), 0));
  });
}
