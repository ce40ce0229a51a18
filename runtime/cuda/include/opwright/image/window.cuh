// A pass that copies a window of an image, which may be mirrored or reach beyond the edges.
//
// The part of a row that is one run of the source goes in chunks: aligned 16-byte stores, made of
// 16-byte loads at any relative alignment. The rest, and all of a row whose elements are
// not adjacent, goes an element at a time. Either way a thread does the same in several rows.
#ifndef OPWRIGHT_IMAGE_WINDOW_CUH_
#define OPWRIGHT_IMAGE_WINDOW_CUH_

#include "opwright/image/border.h"
#include "opwright/image/words.cuh"

namespace ow {

template <class T>
struct Window {
  int top = 0, left = 0;  // the result's first pixel in the source; both 0 if it is mirrored
  ow_border border = OW_BORDER_REPLICATE;
  Pack<T, 4> constant = {};
};

namespace detail {

// Words, loaded 16 bytes at a time where the aligned blocks around them are within their row.
template <class T, int BYTES>
struct WideWords {
  using Narrow = Words<T, BYTES>;
  static constexpr int BLOCKS = (BYTES + 31 - sizeof(T)) / 16;
  unsigned held[4 * BLOCKS + 4], skipped;

  // They start at element `first` of a row of `length`.
  OW_DEVICE void load(const T *row, int first, int length) {
    skipped = reinterpret_cast<uintptr_t>(row + first) % 16;
    const int begin = first - int(skipped / sizeof(T)), blocks = (skipped + BYTES + 15) / 16;
#pragma unroll
    for (unsigned &word : held) word = 0;
    if (begin >= 0 && begin + blocks * pack_size<T> <= length) {
#pragma unroll
      for (int b = 0; b < BLOCKS; b++) {
        if (b >= blocks) break;
        const uint4 block = __ldg(reinterpret_cast<const uint4 *>(row + begin) + b);
        held[4 * b] = block.x, held[4 * b + 1] = block.y, held[4 * b + 2] = block.z,
                 held[4 * b + 3] = block.w;
      }
    } else {
      Narrow narrow;
      narrow.load(row + first);
#pragma unroll
      for (int k = 0; k < Narrow::COUNT; k++) held[k] = narrow.held[k];
      skipped %= 4;
    }
  }

  OW_DEVICE Narrow words() const {
    const auto by_two = [&](int k) { return skipped & 8 ? +held[k + 2] : +held[k]; };
    Narrow narrow = {{}, 8 * (skipped % 4)};
#pragma unroll
    for (int k = 0; k < Narrow::COUNT; k++)
      narrow.held[k] = skipped & 4 ? by_two(k + 1) : by_two(k);
    return narrow;
  }
};

// Word `k` of a mirrored chunk of C channels, whose first element is of `channel`. Mirroring
// reverses the elements, and then each pixel's again, so `source` has C - 1 more on both sides.
template <int C, class T, int BYTES>
OW_DEVICE unsigned mirrored_word(const Words<T, BYTES> &source, int k, unsigned channel) {
  constexpr int SIZE = sizeof(T);
  constexpr unsigned REVERSE = SIZE == 1 ? 0x123 : SIZE == 2 ? 0x1032 : 0x3210;
  unsigned word = 0;
#pragma unroll
  for (int c = 0; c < C; c++) {
    unsigned mask = 0;  // of the elements of channel c
#pragma unroll
    for (int e = 0; e < per_word<T>; e++) {
      const bool is_of_c = channel == unsigned(((c - k * per_word<T> - e) % C + C) % C);
      mask |= is_of_c ? ~0u >> (32 - 8 * SIZE) << 8 * SIZE * e : 0;
    }
    word |= __byte_perm(source.from_byte(12 - 4 * k + 2 * c * SIZE), 0, REVERSE) & mask;
  }
  return word;
}

// Only a BORDERED window may reach beyond the image. MIRRORED is 0, or the channels of a row.
template <class T, bool BORDERED, int MIRRORED = 0>
struct CopyWindow {
  static constexpr int ROWS = 4, CHUNK = pack_size<T>, REACH = MIRRORED ? MIRRORED - 1 : 0;

  Images<const T> x;
  Images<T> out;
  Window<T> window;
  int merged;  // the channels of a row: all of the image's, or one plane's
  // A row's chunks start at the first aligned element from `start` on.
  int start = 0, chunks = 0;
  // Its first `head` and last `tail` elements go singly, but for those that a chunk has.
  int head = 0, tail = 0;

  __host__ __device__ int channels() const { return MIRRORED ? MIRRORED : merged; }
  __host__ __device__ int planes() const { return channels() == 1 ? out.channels : 1; }
  __host__ __device__ int slots() const { return chunks + head + tail; }
  __host__ __device__ int64_t groups() const { return (out.height + ROWS - 1) / ROWS; }
  __host__ __device__ int64_t items() const { return out.count * planes() * groups() * slots(); }

  OW_DEVICE void operator()(Block block) const {
    OW_PASS_STRIDE(index, block, items()) {
      int64_t rest = index;
      const int slot = take_digit(rest, slots()), y = take_digit(rest, groups()) * ROWS;
      const int plane = channels() == 1 ? take_digit(rest, out.channels) : 0;
      const T *source = &x({rest, 0, 0}, plane);
      T *row = &out({rest, y, 0}, plane);
      // -1 for a row that is the constant, or below the result.
      const auto from = make_pack<int, ROWS>([&](int k) {
        return y + k < int(out.height) ? index_in(window.top + y + k, x.height) : -1;
      });
      const int single = slot - chunks, skipped = int(out.width) * channels() - head - tail;
      if (single < 0) copy_chunks(row, source, from, plane, y, slot);
      else copy_elements(row, source, from, plane, y, single < head ? single : single + skipped);
    }
  }

  OW_DEVICE int index_in(int at, int length) const {
    return BORDERED ? ow_border_index(at, length, window.border) : at;
  }

  OW_DEVICE unsigned channel_of(unsigned element) const {
    return element - pixel_of_element(element, channels()) * channels();
  }

  // The element at which the chunks start, `k` rows below `row`.
  OW_DEVICE unsigned first_chunk(const T *row, int k) const {
    const unsigned address = reinterpret_cast<uintptr_t>(row) / sizeof(T) + k * out.row_step;
    return start + -(address + start) % CHUNK;
  }

  // The constant, from element `at` of a row on.
  OW_DEVICE Packed<T, CHUNK> constant_chunk(int plane, int at) const {
    const auto four =
        make_pack<T, 4>([&](int k) { return pick(window.constant, plane + channel_of(at + k)); });
    if (channels() == 3) return Packed<T, CHUNK>::of([&](int k) { return four.lane[k % 3]; });
    return Packed<T, CHUNK>::of([&](int k) { return four.lane[k % 4]; });
  }

  OW_DEVICE void copy_chunks(T *row, const T *source, Pack<int, ROWS> from, int plane, int y,
                             int slot) const {
    WideWords<T, 16 + 2 * REACH * sizeof(T)> loaded[ROWS];
    int at[ROWS];
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
      at[k] = first_chunk(row, k) + slot * CHUNK;
      const int first =
          MIRRORED ? int(x.width) * MIRRORED - CHUNK - REACH - at[k] : window.left * merged + at[k];
      if (from.lane[k] >= 0)
        loaded[k].load(source + from.lane[k] * x.row_step, first, int(x.width) * channels());
    }
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
      if (y + k >= int(out.height)) break;
      Packed<T, CHUNK> chunk;
      if (BORDERED && from.lane[k] < 0) {
        chunk = constant_chunk(plane, at[k]);
      } else {
        const auto words = loaded[k].words();
#pragma unroll
        for (int w = 0; w < chunk.WORDS; w++) {
          if constexpr (!MIRRORED) chunk.words[w] = words[w];
          else chunk.words[w] = mirrored_word<MIRRORED>(words, w, channel_of(at[k]));
        }
      }
      chunk.store(row + k * out.row_step + at[k]);
    }
  }

  OW_DEVICE void copy_elements(T *row, const T *source, Pack<int, ROWS> from, int plane, int y,
                               unsigned at) const {
    const int column = pixel_of_element(at, channels()), channel = channel_of(at);
    const int from_column =
        MIRRORED ? int(x.width) - 1 - column : index_in(window.left + column, x.width);
    const int64_t offset = from_column * x.pixel_step + channel * x.channel_step;
    const T constant = BORDERED ? pick(window.constant, plane + channel) : 0;
    const auto values = make_pack<T, ROWS>([&](int k) {
      const bool is_inside = from.lane[k] >= 0 && from_column >= 0;
      return is_inside ? __ldg(source + from.lane[k] * x.row_step + offset) : constant;
    });
    T *to = row + column * out.pixel_step + channel * out.channel_step;
#pragma unroll
    for (int k = 0; k < ROWS; k++) {
      const bool is_in_chunk = at - first_chunk(row, k) < unsigned(chunks * CHUNK);
      if (y + k < int(out.height) && !is_in_chunk) to[k * out.row_step] = values.lane[k];
    }
  }

  // Shares a row between chunks and single elements.
  void plan() {
    const int elements = head = out.width * merged;
    if (x.pixel_step != merged || out.pixel_step != merged || (merged > 1 && x.channel_step != 1))
      return;
    const auto place = [](const T *p) { return reinterpret_cast<uintptr_t>(p) / sizeof(T); };
    const uintptr_t apart = MIRRORED ? place(x.data) + elements + place(out.data)
                                     : place(x.data) + window.left * merged - place(out.data);
    const bool words_align = rows_align(x, merged, 4) && rows_align(out, merged, 4) &&
                             (apart | REACH) % per_word<T> == 0;
    const int margin = REACH + (words_align ? 0 : per_word<T> - 1);
    start = ow_max_i64(margin - window.left * merged, 0);
    const int end = ow_min_i64((x.width - window.left) * merged - margin, elements);
    const int skip = -(place(out.data) + start) % CHUNK;
    const bool same_skip = rows_align(out, merged, 16);
    const int latest = start + (same_skip ? skip : CHUNK - 1);
    if (end - latest < CHUNK) return;
    chunks = (end - latest) / CHUNK;
    head = latest;
    tail = elements - (same_skip ? latest : start) - chunks * CHUNK;
  }

  static void run(Passes &passes, Images<const T> x, Window<T> window, Images<T> out) {
    const int merged = MIRRORED ? MIRRORED : out.channels <= 4 ? merged_channels(out) : 1;
    CopyWindow pass = {x, out, window, merged};
    pass.plan();
    passes.run(pass, pass.items());
  }
};

}  // namespace detail

// A mirrored window is the whole image.
template <bool MIRRORED = false, class T>
void copy_window(Passes &passes, Images<const T> x, Window<T> window, Images<T> out) {
  using detail::CopyWindow;
  if constexpr (!MIRRORED) CopyWindow<T, true>::run(passes, x, window, out);
  else if (merged_channels(out) == 3) CopyWindow<T, false, 3>::run(passes, x, window, out);
  else if (merged_channels(out) == 4) CopyWindow<T, false, 4>::run(passes, x, window, out);
  else CopyWindow<T, false, 1>::run(passes, x, window, out);
}

// A window that lies inside the image.
template <class T>
void copy_rectangle(Passes &passes, Images<const T> x, int top, int left, Images<T> out) {
  detail::CopyWindow<T, false>::run(passes, x, {top, left}, out);
}

}  // namespace ow

#endif
