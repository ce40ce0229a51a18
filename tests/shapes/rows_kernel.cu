#include "opwright/cuda/rowwise.cuh"

OW_KERNEL void kernel(const auto &row, auto x, auto count, auto floor, auto y, auto peak) {
  peak.put(row.max([&](auto i) { return ow_abs(x(i)); }));
  row.each([&](auto i) { y.store(i, (floor ? floor(i) : x(i)) * count.get()); });
}
