// A run of pixels in registers, packed into 32-bit words.
#ifndef OPWRIGHT_IMAGE_RUN_CUH_
#define OPWRIGHT_IMAGE_RUN_CUH_

#include "opwright/cuda/values.cuh"

namespace ow {

// N elements of uint8_t, uint16_t or float, as they lie in memory.
template <class T, int N>
struct Packed {
  static constexpr int PER_WORD = 4 / sizeof(T), WORDS = N / PER_WORD;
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

// N pixels, as one pack for each channel.
template <class T, int C, int N>
struct Run {
  using Plane = Packed<T, N>;
  using Interleaved = Packed<T, N * C>;
  static constexpr unsigned PER_WORD = Plane::PER_WORD;
  Plane of[C];

  static OW_DEVICE Run from(const Interleaved &pixels) {
    Run run;
#pragma unroll
    for (int c = 0; c < C; c++) {
      run.of[c] = Plane::gather([&](int k) -> typename Plane::Place {
        return {pixels.words[(k * C + c) / PER_WORD], (k * C + c) % PER_WORD};
      });
    }
    return run;
  }

  OW_DEVICE Interleaved interleaved() const {
    return Interleaved::gather([&](int k) -> typename Interleaved::Place {
      return {of[k % C].words[k / C / PER_WORD], k / C % PER_WORD};
    });
  }
};

}  // namespace ow

#endif
