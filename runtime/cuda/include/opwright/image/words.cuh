// Elements of uint8_t, uint16_t or float, moved as aligned 32-bit words.
#ifndef OPWRIGHT_IMAGE_WORDS_CUH_
#define OPWRIGHT_IMAGE_WORDS_CUH_

#include "opwright/cuda/image.cuh"

namespace ow {

template <class T>
constexpr int per_word = 4 / sizeof(T);

// An element as the low bits of a word, and back.
template <class T>
OW_DEVICE unsigned bits_of(T element) {
  if constexpr (std::is_integral_v<T>) return element;
  else return __float_as_uint(element);
}

template <class T>
OW_DEVICE T element_of(unsigned bits) {
  if constexpr (std::is_integral_v<T>) return T(bits);
  else return __uint_as_float(bits);
}

// pack.lane[k]. Indexing would move the pack from registers to local memory.
template <class T>
OW_DEVICE T pick(const Pack<T, 4> &pack, int k) {
  const T a = pack.lane[0], b = pack.lane[1], c = pack.lane[2], d = pack.lane[3];
  return k == 0 ? a : k == 1 ? b : k == 2 ? c : d;
}

// The pixel of an element, in a row of 1 to 4 channels. Division by a constant is a multiplication.
template <class Index>
OW_DEVICE Index pixel_of_element(Index element, int channels) {
  return channels == 3 ? element / 3 : element >> channels / 2;
}

template <class T>
bool is_interleaved(const Images<T> &images) {
  return (images.channels == 1 || images.channel_step == 1) && images.pixel_step == images.channels;
}

// The channels that share a row: all of them, or the one of a plane.
template <class T>
int merged_channels(const Images<T> &images) {
  return is_interleaved(images) ? images.channels : 1;
}

// Whether all rows of `channels` channels start at the same place among `bytes` aligned bytes.
template <class T>
bool rows_align(const Images<T> &images, int channels, int bytes) {
  const int64_t steps = images.row_step | (images.count > 1 ? images.image_step : 0) |
                        (images.channels > channels ? images.channel_step : 0);
  return steps * sizeof(T) % bytes == 0;
}

// The aligned words that hold BYTES bytes. They may hold 3 more on either side, which must be
// readable. Loading and using are apart, so that a thread can have many loads in flight.
template <class T, int BYTES>
struct Words {
  static constexpr int PER_WORD = per_word<T>, COUNT = (BYTES + 7 - sizeof(T)) / 4;
  unsigned held[COUNT + 1], shift;

  OW_DEVICE void load(const T *from) {
    const int skipped = PER_WORD > 1 ? reinterpret_cast<uintptr_t>(from) % 4 : 0;
    const unsigned *words =
        reinterpret_cast<const unsigned *>(reinterpret_cast<const char *>(from) - skipped);
    shift = 8 * skipped;
#pragma unroll
    for (int k = 0; k <= COUNT; k++) {
      held[k] = k < COUNT && 4 * k < BYTES + skipped ? __ldg(words + k) : 0;
    }
  }

  // The four bytes from byte 4 k on.
  OW_DEVICE unsigned operator[](int k) const {
    return PER_WORD > 1 ? __funnelshift_r(held[k], held[k + 1], shift) : held[k];
  }

  // The four bytes from byte `at` on.
  OW_DEVICE unsigned from_byte(int at) const {
    const unsigned first = (*this)[at / 4];
    return at % 4 ? __funnelshift_r(first, (*this)[at / 4 + 1], at % 4 * 8) : first;
  }
};

// N elements in registers, as they lie in memory.
template <class T, int N>
struct Packed {
  static constexpr int PER_WORD = per_word<T>, WORDS = N / PER_WORD;
  // The words of one access.
  static constexpr int WIDE = WORDS % 4 == 0 ? 4 : WORDS % 2 == 0 ? 2 : 1, ALIGNMENT = 4 * WIDE;
  static_assert(N % PER_WORD == 0);
  unsigned words[WORDS];

  OW_DEVICE T operator[](int k) const {
    const unsigned word = words[k / PER_WORD], at = k % PER_WORD;
    if constexpr (sizeof(T) == 4) return __uint_as_float(word);
    else return __byte_perm(word, 0, sizeof(T) == 1 ? 0x4440 + at : 0x4410 + 0x22 * at);
  }

  // Element k is place(k): a word, and which of its elements.
  struct Place {
    unsigned word, at;
  };
  template <class Where>
  static OW_DEVICE Packed gather(Where place) {
    Packed packed;
#pragma unroll
    for (int w = 0; w < WORDS; w++) {
      const auto pair = [&](int k, unsigned selector, unsigned step) {
        const Place a = place(w * PER_WORD + k), b = place(w * PER_WORD + k + 1);
        return __byte_perm(a.word, b.word, selector + step * (a.at + (b.at << 4 * sizeof(T))));
      };
      if constexpr (sizeof(T) == 4) packed.words[w] = place(w).word;
      else if constexpr (sizeof(T) == 2) packed.words[w] = pair(0, 0x5410, 0x22);
      else packed.words[w] = __byte_perm(pair(0, 0x40, 1), pair(2, 0x40, 1), 0x5410);
    }
    return packed;
  }

  // Element k is value(k). Of an integer, the low bits are kept.
  template <class Value>
  static OW_DEVICE Packed of(Value value) {
    return gather([&](int k) {
      if constexpr (sizeof(T) == 4) return Place{__float_as_uint(value(k)), 0};
      else return Place{unsigned(value(k)), 0};
    });
  }

  // `p` must have ALIGNMENT.
  static OW_DEVICE Packed load(const void *p) {
    Packed packed;
#pragma unroll
    for (int w = 0; w < WORDS; w += WIDE) {
      const auto part = load_aligned<WIDE>(static_cast<const unsigned *>(p) + w);
#pragma unroll
      for (int k = 0; k < WIDE; k++) packed.words[w + k] = part.lane[k];
    }
    return packed;
  }

  OW_DEVICE void store(void *p) const {
#pragma unroll
    for (int w = 0; w < WORDS; w += WIDE) {
      store_aligned(static_cast<unsigned *>(p) + w,
                    make_pack<unsigned, WIDE>([&](int k) { return words[w + k]; }));
    }
  }
};

}  // namespace ow

#endif
