// Each erosion or dilation of a chain is a pass over tiles, in erosion.cuh. The last one subtracts.
#include "erosion.cuh"
#include "modes.h"

// Integers saturate: less the lower of the two, no lane borrows from the next.
template <class T>
OW_DEVICE unsigned subtract(unsigned a, unsigned b) {
  if constexpr (std::is_integral_v<T>)
    return a - ow_lower(ow::Keys<T>::of(a), ow::Keys<T>::of(b)).word();
  else return __float_as_uint(__uint_as_float(a) - __uint_as_float(b));
}

template <class T>
struct Filter {
  ow::Stencil<T> stencil;
  ow::Planes<T> out;
  bool dilates;
  // Unless its data is NULL, the result is a difference between this and the filtered image.
  ow::Planes<const T> other;
  bool subtracts_other;
  // A gradient leaves the erosion in `out`, where the same thread finds it after the dilation.
  bool is_gradient;

  OW_DEVICE void operator()(ow::Block block) const {
    const auto tile = ow::open_tile<OW_BORDER_REPLICATE>(stencil, block);
#pragma unroll 1
    for (int left = is_gradient; left >= 0; left--) {
      Erosion<T>{tile, dilates && !left ? ~0u : 0}.run(
          [&](ow::PlaneSpot at, unsigned (&words)[ROWS]) {
            if (other.data && !left) {
              unsigned others[ROWS];
              other.load(stencil.shape, at, others);
#pragma unroll
              for (int r = 0; r < ROWS; r++)
                words[r] = subtracts_other ? subtract<T>(words[r], others[r])
                                           : subtract<T>(others[r], words[r]);
            }
            out.store(stencil.shape, at, words);
          });
      if (left) __syncthreads();
    }
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, int mode, ow_ints ksize,
             ow::Images<T> out) {
  const extent down = extent_of(ksize.items[0], x.height),
               across = extent_of(ksize.items[1], x.width);
  const auto shape = ow::PlaneShape::of(x, out);
  const auto from = ow::Planes<const T>::of(x, shape);
  const auto to = ow::Planes<T>::of(out, shape);
  const auto stencil =
      ow::Stencil<T>::of(from, shape, {down.before, down.after, across.before, across.after}, ROWS);
  const size_t workspace = Erosion<T>::workspace_bytes(stencil);
  Filter<T> filter = {
      stencil, to, dilates_first(mode), {}, mode != MODE_TOPHAT, mode == MODE_GRADIENT};
  if (is_chained(mode)) {
    filter.out = ow::Planes<T>::scratch(passes, shape);
    ow::run_tiles(passes, filter, workspace);
    filter.stencil.x = filter.out.read_only();
    filter.out = to;
    filter.dilates = !filter.dilates;
  }
  if (mode == MODE_TOPHAT || mode == MODE_BLACKHAT) filter.other = from;
  if (mode == MODE_GRADIENT) filter.other = to.read_only(), filter.dilates = true;
  ow::run_tiles(passes, filter, workspace);
}
