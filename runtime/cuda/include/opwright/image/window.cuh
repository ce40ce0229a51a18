// A pass that copies a window of an image, which may be mirrored or reach beyond the edges.
//
// The part of a row that is one run of the source goes in chunks: aligned 16-byte stores, made of
// words that are loaded at any relative alignment. The rest, and all of a row whose elements are
// not adjacent, goes an element at a time. Either way a thread does the same in several rows.
#ifndef OPWRIGHT_IMAGE_WINDOW_CUH_
#define OPWRIGHT_IMAGE_WINDOW_CUH_

#include "opwright/image/border.h"
#include "opwright/image/chunks.cuh"

namespace ow {

template <class T>
struct Window {
  int top = 0, left = 0;  // the result's first pixel in the source; both 0 if it is mirrored
  ow_border border = OW_BORDER_REPLICATE;
  Pack<T, 4> constant = {};
};

// A row has C channels: all of the image's, or one plane's.
template <class T, int C, bool MIRRORED>
struct CopyWindow {
  using Chunk = ow::Chunk<T, C, MIRRORED>;
  static constexpr int ROWS = 4;

  Images<const T> x;
  Images<T> out;
  Window<T> window;
  // A row's chunks start at the first aligned element from `start` on.
  int start = 0, chunks = 0;
  // Its first `head` and last `tail` elements go singly. In some rows chunks write them as well.
  int head = 0, tail = 0;

  __host__ __device__ int slots() const { return chunks + head + tail; }
  __host__ __device__ int64_t groups() const { return (out.height + ROWS - 1) / ROWS; }
  __host__ __device__ int64_t items() const {
    return out.count * (out.channels / C) * groups() * slots();
  }

  OW_DEVICE void operator()(Block block) const {
    OW_PASS_STRIDE(index, block, items()) {
      int64_t rest = index;
      const int slot = take_digit(rest, slots()), y = take_digit(rest, groups()) * ROWS;
      const int plane = C == 1 ? take_digit(rest, out.channels) : 0;
      const T *source = &x({rest, 0, 0}, plane);
      T *row = &out({rest, y, 0}, plane);
      const int single = slot - chunks;
      if (single < 0) copy_chunks(row, source, plane, y, slot);
      else if (single < head) copy_elements(row, source, plane, y, single);
      else copy_elements(row, source, plane, y, int(out.width) * C - head - tail + single);
    }
  }

  // -1 if the row is the constant, or below the result.
  OW_DEVICE int source_row(int y) const {
    return y < int(out.height) ? ow_border_index(window.top + y, x.height, window.border) : -1;
  }

  OW_DEVICE void copy_chunks(T *row, const T *source, int plane, int y, int slot) const {
    Chunk chunk[ROWS];
    int at[ROWS], from[ROWS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
      const unsigned address = reinterpret_cast<uintptr_t>(row) / sizeof(T) + k * out.row_step;
      at[k] = start + -(address + start) % pack_size<T> + slot * pack_size<T>;
      from[k] = source_row(y + k);
      const int first =
          MIRRORED ? int(x.width) * C - pack_size<T> - at[k] : window.left * C + at[k];
      if (from[k] >= 0) chunk[k].load(source + from[k] * x.row_step + first);
    }
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
      if (y + k >= int(out.height)) break;
      const unsigned channel = unsigned(at[k]) % C;
      *reinterpret_cast<uint4 *>(row + k * out.row_step + at[k]) =
          MIRRORED || from[k] >= 0 ? chunk[k].get(channel)
                                   : Chunk::repeating(window.constant, plane, channel);
    }
  }

  OW_DEVICE void copy_elements(T *row, const T *source, int plane, int y, unsigned at) const {
    const int column = at / C, channel = at % C;
    const int from_column = MIRRORED
                                ? int(x.width) - 1 - column
                                : ow_border_index(window.left + column, x.width, window.border);
    const int64_t offset = from_column * x.pixel_step + channel * x.channel_step;
    T values[ROWS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
      const int from = source_row(y + k);
      values[k] = from >= 0 && from_column >= 0 ? __ldg(source + from * x.row_step + offset)
                                                : pick(window.constant, plane + channel);
    }
    row += column * out.pixel_step + channel * out.channel_step;
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
      if (y + k < int(out.height)) row[k * out.row_step] = values[k];
    }
  }

  CopyWindow &planned() {
    const int elements = head = out.width * C;
    if (x.pixel_step != C || out.pixel_step != C || (C > 1 && x.channel_step != 1)) return *this;
    const auto place = [](const T *p) { return reinterpret_cast<uintptr_t>(p) / sizeof(T); };
    const int per_word = 4 / sizeof(T);
    const uintptr_t apart = MIRRORED ? place(x.data) + elements + place(out.data)
                                     : place(x.data) + window.left * C - place(out.data);
    const bool words_align =
        rows_align<C>(x, 4) && rows_align<C>(out, 4) && (apart | Chunk::REACH) % per_word == 0;
    const int margin = Chunk::REACH + (words_align ? 0 : per_word - 1);
    start = ow_max_i64(margin - window.left * C, 0);
    const int end = ow_min_i64((x.width - window.left) * C - margin, elements);
    const int skip = -(place(out.data) + start) % pack_size<T>;
    const bool same_skip = rows_align<C>(out, 16);
    const int latest = start + (same_skip ? skip : pack_size<T> - 1);
    if (end - latest < pack_size<T>) return *this;
    chunks = (end - latest) / pack_size<T>;
    head = latest;
    tail = elements - (same_skip ? latest : start) - chunks * pack_size<T>;
    return *this;
  }
};

template <bool MIRRORED = false, class T>
void copy_window(Passes &passes, Images<const T> x, Window<T> window, Images<T> out) {
  const auto run = [&](auto pass) { passes.run(pass, pass.items()); };
  const int channels = is_interleaved(out) ? out.channels : 1;
  if (channels == 3) run(CopyWindow<T, 3, MIRRORED>{x, out, window}.planned());
  else if (channels == 4) run(CopyWindow<T, 4, MIRRORED>{x, out, window}.planned());
  else run(CopyWindow<T, 1, MIRRORED>{x, out, window}.planned());
}

}  // namespace ow

#endif
