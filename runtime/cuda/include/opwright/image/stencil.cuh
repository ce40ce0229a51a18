// What a CUDA stencil reads: tiles, with their margins and the image's border.
//
// A thread takes a column of words in a group of rows. It reads that column with the rows above
// and below, and leaves what it makes of them in shared memory. After a barrier it finds its
// neighbours' columns there. So only the margins at the sides take room, however tall the window.
#ifndef OPWRIGHT_IMAGE_STENCIL_CUH_
#define OPWRIGHT_IMAGE_STENCIL_CUH_

#include "opwright/image/border.h"
#include "opwright/image/stencil/planes.cuh"

namespace ow {

// In pixels, on each side of the one that is computed.
struct Reach {
  int above, below, left, right;
};

template <class T>
struct Stencil {
  static constexpr int THREADS = 256;

  Planes<const T> x;
  PlaneShape shape;
  Reach reach;
  int group_rows, groups;  // a tile has `groups` of `group_rows` rows
  int columns;             // a tile's words in a row of the result
  int lead, staged;        // the words of its left margin, and of the row with both margins
  unsigned reciprocal;     // of `staged`, times 2^32
  int across, down;        // tiles in a plane
  int64_t first_tile = 0;

  static Stencil of(Planes<const T> x, PlaneShape shape, Reach reach, int group_rows) {
    const auto words = [&](int pixels) {
      return int(ow_ceil_div(pixels * shape.merged, per_word<T>));
    };
    const int lead = words(reach.left), margins = lead + words(reach.right);
    // Two groups fill a block, unless the margins would be much of them. Tiles are whole sectors.
    const int wanted =
        margins <= 32 ? THREADS / 2 : ow_min_i64(ow_round_up(3 * margins, THREADS), 1280);
    const int across = ow_ceil_div(words(shape.width), (wanted - margins) / 8 * 8);
    const int columns = ow_round_up(ow_ceil_div(words(shape.width), across), 8);
    const int staged = columns + margins;
    const int groups = std::clamp<int>(THREADS / staged, 1, ow_ceil_div(shape.height, group_rows));
    return {x,
            shape,
            reach,
            group_rows,
            groups,
            columns,
            lead,
            staged,
            UINT32_MAX / staged + 1,
            int(ow_ceil_div(words(shape.width), columns)),
            int(ow_ceil_div(shape.height, groups * group_rows))};
  }

  int64_t tiles() const { return shape.count * shape.planes * down * across; }
  __host__ __device__ int rows_read() const {
    return reach.above + groups * group_rows + reach.below;
  }

  // Shared memory starts with the tile's corner and the offset of each row that it reads.
  __host__ __device__ int header_bytes() const { return 32 + (rows_read() + 1) / 2 * 16; }

  // The rest is the pass's own, and aligned to 16.
  template <class U>
  OW_DEVICE U *workspace() const {
    return reinterpret_cast<U *>(dynamic_shared<char>() + header_bytes());
  }
};

// A column of words of the bordered image. Row 0 is the top of the tile's upper margin.
template <class T>
struct TileColumn {
  const int64_t *rows;
  const T *elements[per_word<T>];
  bool whole;

  // Reads rows `first`, `first + step` and so on into the first `count` words.
  template <int N>
  OW_DEVICE void read(int first, int count, unsigned (&words)[N], int step = 1) const {
    if (per_word<T> == 1 || whole) {
#pragma unroll
      for (int r = 0; r < N; r++)
        words[r] =
            r < count
                ? __ldg(reinterpret_cast<const unsigned *>(elements[0] + rows[first + r * step]))
                : 0;
    } else {
#pragma unroll
      for (int r = 0; r < N; r++) {
        words[r] = 0;
#pragma unroll
        for (int k = 0; k < per_word<T>; k++) {
          if (r < count)
            words[r] |= bits_of(__ldg(elements[k] + rows[first + r * step])) << 8 * sizeof(T) * k;
        }
      }
    }
  }
};

// Not for the constant border.
template <class T, ow_border BORDER>
struct Tile {
  const Stencil<T> &stencil;
  PlaneSpot corner;
  const int64_t *rows;

  // Calls f(group, column) for each column with its margins, or for those of the result.
  template <class F>
  OW_DEVICE void each_staged(F f) const {
    each(staged_columns(), f);
  }
  template <class F>
  OW_DEVICE void each_result(F f) const {
    each(result_columns(), f);
  }

  OW_DEVICE TileColumn<T> read_column(int staged_column) const {
    const PlaneShape shape = stencil.shape;
    const int first = corner.element + (staged_column - stencil.lead) * per_word<T>;
    const bool inside = first >= 0 && first + per_word<T> <= shape.length();
    TileColumn<T> column = {rows, {}, inside && stencil.x.in_words};
    column.elements[0] = stencil.x.data + (column.whole ? first : 0);
    if (column.whole) return column;
    constexpr int AHEAD = 1 << 16;  // pixels, so that no negative number is divided
#pragma unroll
    for (int k = 0; k < per_word<T>; k++) {
      const int pixel = int(shape.pixel_of(first + k + AHEAD * shape.merged)) - AHEAD;
      const int moved = ow_border_index(pixel, shape.width, BORDER) - pixel;
      column.elements[k] =
          stencil.x.data + (first + k + moved * shape.merged) * stencil.x.element_step;
    }
    return column;
  }

  OW_DEVICE PlaneSpot spot(int row, int column) const {
    return {corner.n, corner.plane, corner.y + row, corner.element + column * per_word<T>};
  }

  // The last tile of a row may have fewer than the stencil's.
  OW_DEVICE int result_columns() const {
    const int words = (stencil.shape.length() - corner.element + per_word<T> - 1) / per_word<T>;
    return min(words, stencil.columns);
  }
  OW_DEVICE int staged_columns() const {
    return result_columns() + stencil.staged - stencil.columns;
  }

 private:
  template <class F>
  OW_DEVICE void each(int columns, F f) const {
#pragma unroll 1
    for (int item = threadIdx.x; item < stencil.groups * stencil.staged; item += stencil.THREADS) {
      const int group = __umulhi(item, stencil.reciprocal), column = item - group * stencil.staged;
      if (column < columns && corner.y + group * stencil.group_rows < stencil.shape.height)
        f(group, column);
    }
  }
};

// The block's tile. The whole block must call this, once.
template <ow_border BORDER, class T>
OW_DEVICE Tile<T, BORDER> open_tile(const Stencil<T> &stencil, Block block) {
  char *shared = dynamic_shared<char>();
  PlaneSpot *corner = reinterpret_cast<PlaneSpot *>(shared);
  int64_t *rows = reinterpret_cast<int64_t *>(shared + 32);
  // Only these few threads divide.
#pragma unroll 1
  for (int r = threadIdx.x; r < stencil.rows_read(); r += stencil.THREADS) {
    int64_t n = stencil.first_tile + block.index;
    const int left = take_digit(n, stencil.across) * stencil.columns * per_word<T>;
    const int top = take_digit(n, stencil.down) * stencil.groups * stencil.group_rows;
    const int plane = take_digit(n, stencil.shape.planes);
    const int y = ow_border_index(top - stencil.reach.above + r, stencil.shape.height, BORDER);
    rows[r] = stencil.x.offset({n, plane, y, 0});
    if (r == 0) *corner = {n, plane, top, left};
  }
  __syncthreads();
  return {stencil, *corner, rows};
}

// Runs a pass that has a `stencil`, with a block for each tile. A loop over tiles would cost a
// quarter more registers, so beyond the blocks that any pass is sure to get, it runs again.
template <class Pass>
void run_tiles(Passes &passes, Pass pass, size_t workspace_bytes) {
  constexpr int64_t MOST = INT32_MAX / OW_MAX_IMAGES;
  auto &stencil = pass.stencil;
  for (; stencil.first_tile < stencil.tiles(); stencil.first_tile += MOST) {
    passes.run_blocks(pass, ow_min_i64(stencil.tiles() - stencil.first_tile, MOST),
                      stencil.header_bytes() + workspace_bytes);
  }
}

}  // namespace ow

#endif
