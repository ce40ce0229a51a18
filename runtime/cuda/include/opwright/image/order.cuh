// The pixels of a 32-bit word as unsigned keys, in the order that order.h describes.
#ifndef OPWRIGHT_IMAGE_ORDER_CUH_
#define OPWRIGHT_IMAGE_ORDER_CUH_

#include "opwright/cuda/values.cuh"

namespace ow {

template <class T>
OW_DEVICE unsigned keys_of(unsigned pixels) {
  if constexpr (std::is_integral_v<T>) return pixels;
  else return (pixels ^ (unsigned(int(pixels) >> 31) | 0x80000000)) - 0x7fffff;
}

template <class T>
OW_DEVICE unsigned pixels_of(unsigned keys) {
  if constexpr (std::is_integral_v<T>) return keys;
  const unsigned turned = keys + 0x807fffff;
  return turned ^ unsigned(int(turned) >> 31) >> 1;
}

// A word of keys, ready for comparing.
template <class T>
struct Keys {
  unsigned all;
  static OW_DEVICE Keys of(unsigned word) { return {word}; }
  OW_DEVICE unsigned word() const { return all; }
};

// sm_90 compares halves in one instruction, but not bytes. So each byte leads a half, where what
// follows it decides only between equals.
template <>
struct Keys<uint8_t> {
  unsigned even, odd;
  static OW_DEVICE Keys of(unsigned word) { return {word << 8, word}; }
  OW_DEVICE unsigned word() const { return __byte_perm(even, odd, 0x7351); }
};

}  // namespace ow

#define OW_PICK(name, of_words, of_halves)                               \
  template <class T>                                                     \
  OW_DEVICE ow::Keys<T> name(ow::Keys<T> a, ow::Keys<T> b) {             \
    if constexpr (sizeof(T) == 4) return {of_words(a.all, b.all)};       \
    else if constexpr (sizeof(T) == 2) return {of_halves(a.all, b.all)}; \
    else return {of_halves(a.even, b.even), of_halves(a.odd, b.odd)};    \
  }
OW_PICK(ow_lower, min, __vminu2)
OW_PICK(ow_higher, max, __vmaxu2)
#undef OW_PICK

#endif
