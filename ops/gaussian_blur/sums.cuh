// The arithmetic of each dtype, for a column of words in ROWS rows. Between the two axes, each
// element's sums lie in 16-byte cells, so that one access to shared memory serves several rows.
#ifndef OPS_GAUSSIAN_BLUR_SUMS_CUH_
#define OPS_GAUSSIAN_BLUR_SUMS_CUH_

#include "opwright/image/stencil/planes.cuh"

constexpr int ROWS = 8;

using Cell = ow::Stored<unsigned, 4>;

template <class T>
using Weight = std::conditional_t<std::is_integral_v<T>, unsigned, float>;

// A word's pixels, with room for their sums down. Two bytes still share a register.
template <class T>
using Widened = ow::Pack<Weight<T>, std::is_integral_v<T> ? 2 : 1>;

template <class T>
OW_DEVICE Widened<T> widened(unsigned word) {
  if constexpr (sizeof(T) == 1) return {word & 0x00ff00ff, __byte_perm(word, 0, 0x4341)};
  else if constexpr (sizeof(T) == 2) return {word & 0xffff, word >> 16};
  else return {__uint_as_float(word)};
}

template <class T>
OW_DEVICE Widened<T> add_down(Widened<T> taps, Weight<T> weight, Widened<T> sums) {
  if constexpr (std::is_integral_v<T>) return taps * weight + sums;
  else return {fmaf(taps.lane[0], weight, sums.lane[0])};
}

// The sums down of one element, in ROWS rows.
template <class T>
struct Cells {
  static constexpr int COUNT = sizeof(T) == 1 ? 1 : 2;
  Cell cell[COUNT];

  OW_DEVICE unsigned word(int k) const { return cell[k / 4].lane[k % 4]; }

  static OW_DEVICE Cells of(const Widened<T> (&sums)[ROWS], int element) {
    Cells cells;
#pragma unroll
    for (int k = 0; k < 4 * COUNT; k++) {
      unsigned &word = cells.cell[k / 4].lane[k % 4];
      if constexpr (sizeof(T) > 1) word = ow::bits_of(sums[k].lane[element]);
      else
        word = __byte_perm(sums[2 * k].lane[element % 2], sums[2 * k + 1].lane[element % 2],
                           element < 2 ? 0x5410 : 0x7632);
    }
    return cells;
  }
};

// The sums across of one element, in ROWS rows. Integers start at a half, to round.
template <class T>
struct Totals {
  std::conditional_t<sizeof(T) == 2, uint64_t, Weight<T>> row[ROWS];

  OW_DEVICE void start(Cells<T> centre, Weight<T> weight) {
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      if constexpr (sizeof(T) == 1)
        row[r] = (centre.word(r / 2) >> r % 2 * 16 & 0xffff) * weight + (1 << 15);
      else if constexpr (sizeof(T) == 2) row[r] = uint64_t(centre.word(r)) * weight + (1u << 31);
      else row[r] = __uint_as_float(centre.word(r)) * weight;
    }
  }

  OW_DEVICE void add(Cells<T> left, Cells<T> right, Weight<T> weight) {
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      if constexpr (sizeof(T) == 1) {
        const unsigned pick = weight << r % 2 * 8;
        row[r] = __dp2a_lo(left.word(r / 2), pick, __dp2a_lo(right.word(r / 2), pick, row[r]));
      } else if constexpr (sizeof(T) == 2) {
        row[r] = uint64_t(left.word(r)) * weight + (uint64_t(right.word(r)) * weight + row[r]);
      } else {
        row[r] =
            fmaf(__uint_as_float(left.word(r)) + __uint_as_float(right.word(r)), weight, row[r]);
      }
    }
  }
};

template <class T>
OW_DEVICE unsigned word_of(const Totals<T> (&totals)[ow::per_word<T>], int r) {
  if constexpr (sizeof(T) == 1) {
    return __byte_perm(__byte_perm(totals[0].row[r], totals[1].row[r], 0x62),
                       __byte_perm(totals[2].row[r], totals[3].row[r], 0x62), 0x5410);
  } else if constexpr (sizeof(T) == 2) {
    return __byte_perm(totals[0].row[r] >> 32, totals[1].row[r] >> 32, 0x5410);
  } else {
    return __float_as_uint(totals[0].row[r]);
  }
}

#endif
