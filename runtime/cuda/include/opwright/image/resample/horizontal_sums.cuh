// The sums of the horizontal pass. A line is one channel of one row.
//
// The windows of a warp lie far apart in a reduction, so that each load would touch many cache
// lines. A block therefore copies its input to shared memory, a piece at a time and with coalesced
// loads, and puts four lines side by side there for one load to fetch.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_HORIZONTAL_SUMS_CUH_
#define OPWRIGHT_IMAGE_RESAMPLE_HORIZONTAL_SUMS_CUH_

#include "opwright/image/resample/quads.cuh"
#include "opwright/image/resample/weights.cuh"

// A block takes COLUMNS output pixels of LINES lines, which are whole rows for 1 to 4 channels
// alike. One thread has a column, and loads each weight once.
constexpr int LINES = 12, COLUMNS = 128;

// `stage` copies the pixels from `begin` to `end`, and `add` adds those that output pixel `i`
// reads.
template <class T>
struct HorizontalSums {
  static constexpr int PIECE = 2048 / sizeof(T);  // pixels, in 24 KiB of shared memory
  using Piece = ow::Stored<T, QUAD>[LINES / QUAD][PIECE];
  double sums[LINES];

  OW_KERNEL void stage(Piece &piece, const T *const *sources, const ow::Images<const T> &x,
                       int begin, int end) {
    const auto from = ow::make_pack<const T *, LINES>([&](int k) { return sources[k]; });
#pragma unroll 2
    for (int j = begin + threadIdx.x; j < end; j += COLUMNS) {
      const int64_t at = j * x.pixel_step;
#pragma unroll
      for (int g = 0; g < LINES / QUAD; g++) {
        const auto load = [&](int e) { return __ldg(from.lane[g * QUAD + e] + at); };
        ow::store_aligned(piece[g][j - begin].lane, ow::make_pack<T, QUAD>(load));
      }
    }
  }

  OW_DEVICE void add(const Piece &piece, const Axis<Weight<T>> &axis, int i, window own, int begin,
                     int end) {
#pragma unroll 2
    for (int j = max(begin, own.first); j < min(end, own.first + own.count); j++) {
      const double weight = axis.weight(i, j - own.first);
#pragma unroll
      for (int g = 0; g < LINES / QUAD; g++) {
        const ow::Stored<T, QUAD> values = piece[g][j - begin];
#pragma unroll
        for (int e = 0; e < QUAD; e++) sums[g * QUAD + e] += values.lane[e] * weight;
      }
    }
  }

  OW_DEVICE double sum(int line) const { return sums[line]; }
};

// Bytes go four pixels to a word, for the dot product instructions. Those multiply signed by
// signed, so 128 is taken off each pixel, and a further line of black measures what that takes off
// a sum.
template <>
struct HorizontalSums<uint8_t> {
  static constexpr int PIECE = 2048;
  static constexpr unsigned SIGNS = 0x80808080;
  using Piece = ow::Stored<unsigned, QUAD>[LINES / QUAD][PIECE / QUAD];
  int lows[LINES + 1], highs[LINES + 1];

  // The four pixels from `j` on, of rows that have C channels interleaved.
  template <int C>
  OW_KERNEL void stage_words(Piece &piece, const uint8_t *const *sources, int j, int place) {
    ow::Words<uint8_t, QUAD * C> rows[LINES / C];
#pragma unroll
    for (int r = 0; r < LINES / C; r++) rows[r].load(sources[r * C] + j * C);
#pragma unroll
    for (int g = 0; g < LINES / QUAD; g++) {
      const auto word_of = [&](int e) {
        const int r = (g * QUAD + e) / C, c = (g * QUAD + e) % C;
        const auto two = [&](int a, int b) {
          return __byte_perm(rows[r][a / 4], rows[r][b / 4], a % 4 | (4 + b % 4) << 4);
        };
        return SIGNS ^ (C == 1 ? rows[r][0]
                               : __byte_perm(two(c, c + C), two(c + 2 * C, c + 3 * C), 0x5410));
      };
      ow::store_aligned(piece[g][place].lane, ow::make_pack<unsigned, QUAD>(word_of));
    }
  }

  OW_KERNEL void stage(Piece &piece, const uint8_t *const *sources,
                       const ow::Images<const uint8_t> &x, int begin, int end) {
    // Words reach three bytes further each way, so the ends of a row go a byte at a time.
    const bool dense = x.pixel_step == 1 || (x.pixel_step == x.channels && x.channel_step == 1);
    const int places = (end - begin + QUAD - 1) / QUAD, first = begin == 0;
    const int inner = dense ? max(min(places, (int(x.width) - 3 - begin) / QUAD) - first, 0) : 0;
    for (int place = first + threadIdx.x; place < first + inner; place += COLUMNS) {
      const int j = begin + place * QUAD;
      if (x.pixel_step == 1) stage_words<1>(piece, sources, j, place);
      else if (x.pixel_step == 2) stage_words<2>(piece, sources, j, place);
      else if (x.pixel_step == 3) stage_words<3>(piece, sources, j, place);
      else stage_words<4>(piece, sources, j, place);
    }
    for (int k = threadIdx.x; k < (places - inner) * LINES; k += COLUMNS) {
      const int line = k % LINES, place = k / LINES + (k / LINES < first ? 0 : inner);
      unsigned word = SIGNS;
#pragma unroll
      for (int e = 0; e < QUAD; e++) {
        const int j = min(begin + place * QUAD + e, end - 1);
        word ^= unsigned(__ldg(sources[line] + j * x.pixel_step)) << 8 * e;
      }
      piece[line / QUAD][place].lane[line % QUAD] = word;
    }
  }

  OW_DEVICE void add_word(int line, int word, FourTaps taps) {
    lows[line] = __dp2a_hi(taps.lows[1], word, __dp2a_lo(taps.lows[0], word, lows[line]));
    highs[line] = __dp4a(taps.highs, word, highs[line]);
  }

  OW_DEVICE void add(const Piece &piece, const Axis<int32_t> &axis, int i, window own, int begin,
                     int end) {
    const int start = own.first & -QUAD;
#pragma unroll 2
    for (int j = max(begin, start); j < min(end, own.first + own.count); j += QUAD) {
      const FourTaps taps = axis.four_taps(i, unsigned(j - start) / QUAD);
      add_word(LINES, SIGNS, taps);
#pragma unroll
      for (int g = 0; g < LINES / QUAD; g++) {
        const ow::Stored<unsigned, QUAD> words = piece[g][unsigned(j - begin) / QUAD];
#pragma unroll
        for (int e = 0; e < QUAD; e++) add_word(g * QUAD + e, words.lane[e], taps);
      }
    }
  }

  // The parts may wrap around; the total fits.
  OW_DEVICE unsigned total(int line) const { return lows[line] + (unsigned(highs[line]) << 16); }
  OW_DEVICE int32_t sum(int line) const { return total(line) - total(LINES); }
};

#endif
