// Nearest neighbour, with the indices of nearest.h.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_NEAREST_CUH_
#define OPWRIGHT_IMAGE_RESAMPLE_NEAREST_CUH_

#include <numeric>

#include "opwright/image/resample/filters.h"
#include "opwright/image/resample/quads.cuh"

// The running sum of `nearest_indices` after `steps` additions. Between two powers of two, doubles
// are evenly spaced, so each addition rounds the same way and the sums are an exact arithmetic
// progression. Only the first step there may differ: a tie goes to even, and the sum then stays
// even.
OW_KERNEL double running_centre(double scale, int steps) {
  double centre = scale / 2;
  for (double limit = ldexp(2.0, ilogb(centre));; limit *= centre < limit ? 1 : 2) {
    const double next = centre + scale, step = next - centre;
    const bool steady = next + scale < limit && next + scale - next == step;
    const int count = steady ? int(ceil((limit - centre) / step)) : 1;
    if (steps < count) return centre + steps * step;
    centre = centre + (count - 1) * step + scale;
    steps -= count;
  }
}

// The input pixel for each wanted output pixel of a side.
struct NearestIndices {
  double scale;
  int first, count;
  int *table;  // if there is one

  static NearestIndices of(ow_side side) {
    return {double(side.length) / side.new_length, side.first, side.count};
  }

  // The sum's errors show only where a centre falls between two pixels. With the scale p / q in
  // lowest terms, that takes an even p; and if q is 1, the sum is exact.
  static bool needs_table(ow_side side) {
    const int common = std::gcd(side.length, side.new_length);
    return side.length / common % 2 == 0 && side.new_length > common;
  }

  OW_DEVICE int operator[](int i) const {
    return table ? __ldg(table + i) : int((first + i + 0.5) * scale);
  }
};

struct TabulateIndices {
  NearestIndices rows, columns;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(k, block, rows.count + columns.count) {
      const bool is_row = k < rows.count;
      const int steps = is_row ? rows.first + k : columns.first + k - rows.count;
      rows.table[k] = int(running_centre(is_row ? rows.scale : columns.scale, steps));
    }
  }
};

template <class T, class Epilogue>
struct NearestPass {
  ow::Images<const T> x;
  NearestIndices rows, columns;
  Epilogue epilogue;
  Quads<typename Epilogue::Result> out;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, out.count()) {
      const Quad q = out[index];
      const auto tops = ow::make_pack<const T *, QUAD>([&](int k) {
        const auto [column, channel] = out.place(q, k);
        return &x({q.n, 0, columns[column]}, channel);
      });
      for (int y = q.top; y < q.bottom; y++) {
        const int64_t row = rows[y] * x.row_step;
        out.store(q, y, [&](int k) {
          return epilogue(__ldg(tops.lane[k] + row), out.place(q, k).channel);
        });
      }
    }
  }
};

template <class T, class Epilogue>
void nearest_pass(ow::Passes &passes, ow::Images<const T> x, ow_resize r, Epilogue epilogue,
                  Results<Epilogue> out) {
  NearestIndices rows = NearestIndices::of(r.down), columns = NearestIndices::of(r.across);
  if (NearestIndices::needs_table(r.down) || NearestIndices::needs_table(r.across)) {
    rows.table = passes.scratch<int>(rows.count + columns.count);
    columns.table = rows.table + rows.count;
    passes.run(TabulateIndices{rows, columns}, rows.count + columns.count);
  }
  const auto quads = Quads<typename Epilogue::Result>::of(out, is_interleaved(out), 4);
  passes.run(NearestPass<T, Epilogue>{x, rows, columns, epilogue, quads}, quads.count());
}

#endif
