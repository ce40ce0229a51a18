// A few elements at any address, moved as aligned 32-bit words.
#ifndef OPWRIGHT_IMAGE_WORDS_CUH_
#define OPWRIGHT_IMAGE_WORDS_CUH_

#include "opwright/cuda/image.cuh"

namespace ow {

template <class T>
bool is_interleaved(const Images<T> &images) {
  return (images.channels == 1 || images.channel_step == 1) && images.pixel_step == images.channels;
}

// Whether all rows of C channels start at the same place among `bytes` aligned bytes.
template <int C, class T>
bool rows_align(const Images<T> &images, int bytes) {
  const int64_t steps = images.row_step | (images.count > 1 ? images.image_step : 0) |
                        (images.channels > C ? images.channel_step : 0);
  return steps * sizeof(T) % bytes == 0;
}

// The aligned words that hold BYTES bytes. They may hold 3 more on either side, which must be
// readable. Loading and using are apart, so that a thread can have many loads in flight.
template <class T, int BYTES>
struct Words {
  static constexpr int PER_WORD = 4 / sizeof(T), COUNT = (BYTES + 7 - sizeof(T)) / 4;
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

}  // namespace ow

#endif
