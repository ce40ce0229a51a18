// Sixteen bytes of a row of pixels of C channels, which may start within a pixel.
#ifndef OPWRIGHT_IMAGE_CHUNKS_CUH_
#define OPWRIGHT_IMAGE_CHUNKS_CUH_

#include "opwright/image/words.cuh"

namespace ow {

// pack.lane[k]. Indexing would move the pack from registers to local memory.
template <class T>
OW_DEVICE T pick(const Pack<T, 4> &pack, int k) {
  const T a = pack.lane[0], b = pack.lane[1], c = pack.lane[2], d = pack.lane[3];
  return k == 0 ? a : k == 1 ? b : k == 2 ? c : d;
}

template <class T, int C, bool MIRRORED>
struct Chunk {
  // Mirroring reverses a row's elements, and then each pixel's again. That moves an element by up
  // to this many places, so they are read on both sides.
  static constexpr int REACH = MIRRORED ? C - 1 : 0;
  static constexpr int SIZE = sizeof(T), PER_WORD = 4 / SIZE;
  Words<T, 16 + 2 * REACH * SIZE> words;

  OW_DEVICE void load(const T *from) { words.load(from - REACH); }

  // `channel` is that of the result's first element.
  OW_DEVICE uint4 get(unsigned channel) const {
    return {word(0, channel), word(1, channel), word(2, channel), word(3, channel)};
  }

  OW_DEVICE unsigned word(int k, unsigned channel) const {
    if (!MIRRORED) return words[k];
    unsigned result = 0;
#pragma unroll
    for (int c = 0; c < C; c++) {
      const unsigned source = words.from_byte(12 - 4 * k + 2 * c * SIZE);
      const unsigned reversed = __byte_perm(source, 0,
                                            SIZE == 1   ? 0x123
                                            : SIZE == 2 ? 0x1032
                                                        : 0x3210);
      result |= reversed & elements_of(((c - k * PER_WORD) % C + C) % C, channel);
    }
    return result;
  }

  // A mask of the elements of channel `c` in a word that starts with `channel`.
  static OW_DEVICE unsigned elements_of(int c, unsigned channel) {
    unsigned mask = 0;
#pragma unroll
    for (int e = 0; e < PER_WORD; e++) {
      const bool is_of_c = channel == unsigned(((c - e) % C + C) % C);
      mask |= is_of_c ? ~0u >> (32 - 8 * SIZE) << 8 * SIZE * e : 0;
    }
    return mask;
  }

  // The chunk of a row whose every pixel is `pixel`, or that pixel's channel `plane`.
  static OW_DEVICE uint4 repeating(const Pack<T, 4> &pixel, int plane, unsigned channel) {
    unsigned bits[C], result[4] = {};
#pragma unroll
    for (int c = 0; c < C; c++) {
      const T value = pick(pixel, plane + (channel + c) % C);
      if constexpr (SIZE == 4) bits[c] = __float_as_uint(value);
      else bits[c] = value;
    }
#pragma unroll
    for (int e = 0; e < pack_size<T>; e++) {
      result[e / PER_WORD] |= bits[e % C] << e % PER_WORD * 8 * SIZE;
    }
    return {result[0], result[1], result[2], result[3]};
  }
};

}  // namespace ow

#endif
