// A tile of opwright/image/stencil.cuh in shared memory with all four margins, for filters that are
// not separable. The border is chosen at run time, and its constant is zero.
#ifndef OPS_STENCIL_PATCH_CUH_
#define OPS_STENCIL_PATCH_CUH_

#include "opwright/image/stencil.cuh"

// The word at `at`, which may be partly or wholly outside the image.
template <class T>
OW_DEVICE unsigned bordered_word(const ow::Planes<const T> &x, ow::PlaneShape shape,
                                 ow::PlaneSpot at, ow_border border) {
  const int first = at.element, y = ow_border_index(at.y, shape.height, border);
  if (y < 0) return 0;
  const T *row = x.data + x.offset({at.n, at.plane, y, 0});
  if (x.in_words && first >= 0 && first + ow::per_word<T> <= shape.length())
    return __ldg(reinterpret_cast<const unsigned *>(row + first));
  constexpr int AHEAD = 1 << 16;  // pixels, so that no negative number is divided
  unsigned word = 0;
#pragma unroll 1
  for (int k = 0; k < ow::per_word<T>; k++) {
    const int pixel = int(shape.pixel_of(first + k + AHEAD * shape.merged)) - AHEAD;
    const int source = ow_border_index(pixel, shape.width, border);
    if (source < 0) continue;
    const int element = first + k + (source - pixel) * shape.merged;
    word |= ow::bits_of(__ldg(row + element * x.element_step)) << 8 * sizeof(T) * k;
  }
  return word;
}

// What surrounds one word of the image.
template <class T>
struct Patch {
  const unsigned *middle;
  int pitch, pixel_bytes;

  // The word that starts so many pixels below and to the right.
  OW_DEVICE unsigned at(int down, int across) const {
    const unsigned *row = middle + down * pitch;
    const int bytes = across * pixel_bytes;
    if constexpr (sizeof(T) == 4) return row[bytes >> 2];
    else return __funnelshift_r(row[bytes >> 2], row[(bytes + 3) >> 2], bytes * 8);
  }
};

// Calls f(patch, spot) for the top word of each column in each group of rows. The whole block must
// call this, once.
template <class T, class F>
OW_DEVICE void for_each_patch(const ow::Stencil<T> &stencil, ow::Block block, ow_border border,
                              F f) {
  const auto tile = ow::open_tile<OW_BORDER_REPLICATE>(stencil, block);
  unsigned *words = stencil.template workspace<unsigned>();
  const int above = stencil.reach.above, pitch = stencil.staged;
#pragma unroll 1
  for (int item = threadIdx.x; item < stencil.rows_read() * pitch; item += stencil.THREADS) {
    const int row = __umulhi(item, stencil.reciprocal), column = item - row * pitch;
    const ow::PlaneSpot spot = tile.spot(row - above, column - stencil.lead);
    words[item] = bordered_word(stencil.x, stencil.shape, spot, border);
  }
  __syncthreads();
  tile.each_result([&](int group, int column) {
    const int top = group * stencil.group_rows;
    f(Patch<T>{words + (above + top) * pitch + stencil.lead + column, pitch,
               stencil.shape.merged * int(sizeof(T))},
      tile.spot(top, column));
  });
}

// Runs a pass that calls for_each_patch on its `stencil`.
template <class Pass>
void run_patches(ow::Passes &passes, const Pass &pass) {
  ow::run_tiles(passes, pass, pass.stencil.rows_read() * pass.stencil.staged * sizeof(unsigned));
}

#endif
