// Nearest neighbour, in one launch and without tables.
#ifndef OPS_RESIZE_NEAREST_CUH_
#define OPS_RESIZE_NEAREST_CUH_

#include "quads.cuh"

// The running sum of `nearest_indices`, in closed form. Between two powers of two, doubles are
// evenly spaced, so each addition rounds the same way and the sums are an exact arithmetic
// progression. Only the first step there may differ: a tie goes to even, and the sum then stays
// even.
class Centres {
 public:
  Centres(int length, int new_length) {
    const double scale = double(length) / new_length;
    double centre = scale / 2;
    for (int i = 0; i < new_length;) {
      const double next = centre + scale, step = next - centre, limit = ldexp(2, ilogb(centre));
      const bool steady = next + scale < limit && next + scale - next == step;
      const int count = steady ? int(ceil((limit - centre) / step)) : 1;
      runs_[run_count_++] = {i, centre, step};
      centre = centre + (count - 1) * step + scale;
      i += count;
    }
  }

  // The input pixel for output pixel `i`. Runs double in length, so the search starts at the end.
  OW_DEVICE int operator[](int i) const {
    int k = run_count_ - 1;
    while (runs_[k].first > i) k--;
    return int(runs_[k].centre + (i - runs_[k].first) * runs_[k].step);
  }

 private:
  struct Run {
    int first;
    double centre, step;
  };
  // The last of 65536 centres is under 2^17 times the first: 18 binades, of two runs at most.
  Run runs_[36] = {};
  int run_count_ = 0;
};

template <class T>
__global__ void pick_nearest(ow::Images<const T> x, const __grid_constant__ Centres rows,
                             const __grid_constant__ Centres columns, Quads<T> out) {
  OW_GRID_STRIDE(index, out.count()) {
    const Quad q = out[index];
    const auto tops = ow::make_pack<const T *, QUAD>([&](int k) {
      const auto [column, channel] = out.place(q, k);
      return &x({q.n, 0, columns[column]}, channel);
    });
    for (int y = q.top; y < q.bottom; y++) {
      const int64_t row = rows[y] * x.row_step;
      out.store(q, y, [&](int k) { return __ldg(tops.lane[k] + row); });
    }
  }
}

template <class T>
void resize_nearest(ow::Stream &stream, ow::Images<const T> x, ow::Images<T> out) {
  const auto quads = Quads<T>::of(out, is_interleaved(out), 4);
  stream.launch(pick_nearest<T>, ow::grid_for(quads.count()), x, Centres(x.height, out.height),
                Centres(x.width, out.width), quads);
}

#endif
