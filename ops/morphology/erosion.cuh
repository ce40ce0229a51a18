// The erosion of a tile: down from global memory, then across shared memory. A dilation is the
// erosion of inverted keys.
#ifndef OPS_MORPHOLOGY_EROSION_CUH_
#define OPS_MORPHOLOGY_EROSION_CUH_

#include "opwright/image/order.cuh"
#include "opwright/image/stencil.cuh"

// Up to MOST_DIRECT taps across are compared directly. Wider spans grow RADIX times in each round.
constexpr int ROWS = 8, MOST_DIRECT = 8, RADIX = 4;

// A word of four rows, for one access to shared memory.
using Cell = ow::Stored<unsigned, 4>;

template <class T>
struct Erosion {
  using Keys = ow::Keys<T>;
  using Column = Keys[ROWS];

  const ow::Tile<T, OW_BORDER_REPLICATE> &tile;
  unsigned invert;

  static size_t workspace_bytes(const ow::Stencil<T> &stencil) {
    const int buffers = stencil.reach.left + 1 + stencil.reach.right > MOST_DIRECT ? 2 : 1;
    return buffers * stencil.groups * stencil.staged * ROWS * sizeof(unsigned);
  }

  OW_DEVICE Keys keys_of(unsigned pixels) const {
    return Keys::of(ow::keys_of<T>(pixels) ^ invert);
  }

  OW_DEVICE void down(Column &lowest, int group, int column) const {
    const int height = tile.stencil.reach.above + 1 + tile.stencil.reach.below, top = group * ROWS;
    const auto source = tile.read_column(column);
    // The windows start in the first ROWS rows. If they are tall, they end in as many others.
    unsigned head[ROWS], tail[ROWS - 1];
    source.read(top, ROWS, head);
    source.read(top + max(height, ROWS), height - 1, tail);
#pragma unroll
    for (int r = 0; r < ROWS; r++) lowest[r] = keys_of(head[r]);
    if (height < ROWS) {
#pragma unroll
      for (int k = 1; k < ROWS - 1; k++) {
        if (k == height) break;
#pragma unroll
        for (int r = 0; r < ROWS; r++)
          lowest[r] = ow_lower(lowest[r],
                               keys_of(r + k < ROWS ? head[(r + k) % ROWS] : tail[(r + k) % ROWS]));
      }
      return;
    }
    for (int done = ROWS; done < height; done += ROWS) {
      source.read(top + done, height - done, head);
#pragma unroll
      for (int r = 0; r < ROWS; r++) {
        if (r < height - done) lowest[ROWS - 1] = ow_lower(lowest[ROWS - 1], keys_of(head[r]));
      }
    }
#pragma unroll
    for (int r = ROWS - 2; r >= 0; r--) lowest[r] = ow_lower(lowest[r], lowest[r + 1]);
    Keys prefix = Keys::of(~0u);
#pragma unroll
    for (int r = 1; r < ROWS; r++) {
      prefix = ow_lower(prefix, keys_of(tail[r - 1]));
      lowest[r] = ow_lower(lowest[r], prefix);
    }
  }

  OW_DEVICE Cell &cell(int buffer, int group, int row, int column) const {
    const int shelf = (buffer * tile.stencil.groups + group) * (ROWS / 4) + row / 4;
    return tile.stencil.template workspace<Cell>()[shelf * tile.stencil.staged + column];
  }

  OW_DEVICE void put(const Column &keys, int buffer, int group, int column) const {
#pragma unroll
    for (int r = 0; r < ROWS; r += 4)
      cell(buffer, group, r, column) = {keys[r].word(), keys[r + 1].word(), keys[r + 2].word(),
                                        keys[r + 3].word()};
  }

  // The lowest over `width` pixels from byte `start` on, where each key stands for `span` of them.
  // What would come from beyond the right margin reaches no pixel of the result.
  OW_DEVICE void across(Column &lowest, int buffer, int group, int start, int span,
                        int width) const {
    const int last = tile.staged_columns() - 1;
#pragma unroll
    for (int r = 0; r < ROWS; r++) lowest[r] = Keys::of(~0u);
#pragma unroll 1
    for (int at = 0; at < width; at += span) {
      const int byte = start + min(at, width - span) * tile.stencil.shape.merged * int(sizeof(T));
#pragma unroll
      for (int r = 0; r < ROWS; r += 4) {
        const Cell low = cell(buffer, group, r, min(byte >> 2, last));
        const Cell high =
            sizeof(T) < 4 && byte & 3 ? cell(buffer, group, r, min((byte >> 2) + 1, last)) : low;
#pragma unroll
        for (int k = 0; k < 4; k++) {
          const unsigned word =
              sizeof(T) < 4 ? __funnelshift_r(low.lane[k], high.lane[k], byte * 8) : low.lane[k];
          lowest[r + k] = ow_lower(lowest[r + k], Keys::of(word));
        }
      }
    }
  }

  // Calls take(spot, words) with the pixels of each column. The whole block must call it.
  template <class Take>
  OW_DEVICE void run(Take take) const {
    const ow::Stencil<T> &stencil = tile.stencil;
    const int width = stencil.reach.left + 1 + stencil.reach.right;
    int buffer = 0, span = 1;
    tile.each_staged([&](int group, int column) {
      Column lowest;
      down(lowest, group, column);
      put(lowest, 0, group, column);
    });
    __syncthreads();
    for (; span * MOST_DIRECT < width; span *= RADIX, buffer ^= 1) {
      tile.each_staged([&](int group, int column) {
        Column lowest;
        across(lowest, buffer, group, 4 * column, span, span * RADIX);
        put(lowest, buffer ^ 1, group, column);
      });
      __syncthreads();
    }
    const int start = 4 * stencil.lead - stencil.reach.left * stencil.shape.merged * int(sizeof(T));
    tile.each_result([&](int group, int column) {
      Column lowest;
      across(lowest, buffer, group, start + 4 * column, span, width);
      unsigned words[ROWS];
#pragma unroll
      for (int r = 0; r < ROWS; r++) words[r] = ow::pixels_of<T>(lowest[r].word() ^ invert);
      take(tile.spot(group * ROWS, column), words);
    });
  }
};

#endif
