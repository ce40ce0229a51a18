// Intrinsics on the bytes and halves of a 32-bit word, and others that integer kernels use.
#ifndef OPWRIGHT_EMULATION_PACKED_H_
#define OPWRIGHT_EMULATION_PACKED_H_

namespace ow::emulation {

template <int BITS, class F>
unsigned on_parts(unsigned a, unsigned b, F f) {
  constexpr unsigned mask = (1u << BITS) - 1;
  unsigned result = 0;
  for (int at = 0; at < 32; at += BITS) result |= f(a >> at & mask, b >> at & mask) << at;
  return result;
}

}  // namespace ow::emulation

inline unsigned __vminu4(unsigned a, unsigned b) {
  return ow::emulation::on_parts<8>(a, b, min<unsigned, unsigned>);
}
inline unsigned __vmaxu4(unsigned a, unsigned b) {
  return ow::emulation::on_parts<8>(a, b, max<unsigned, unsigned>);
}
inline unsigned __vminu2(unsigned a, unsigned b) {
  return ow::emulation::on_parts<16>(a, b, min<unsigned, unsigned>);
}
inline unsigned __vmaxu2(unsigned a, unsigned b) {
  return ow::emulation::on_parts<16>(a, b, max<unsigned, unsigned>);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const uint64_t bytes = uint64_t(high) << 32 | low;
  unsigned result = 0;
  for (int k = 0; k < 4; k++)
    result |= unsigned(bytes >> 8 * (selector >> 4 * k & 7) & 255) << 8 * k;
  return result;
}

inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t(high) << 32 | low) >> (shift & 31);
}

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  for (int at = 0; at < 32; at += 8) sum += (a >> at & 255) * (b >> at & 255);
  return sum;
}

inline unsigned __dp2a_lo(unsigned halves, unsigned bytes, unsigned sum) {
  return sum + (halves & 65535) * (bytes & 255) + (halves >> 16) * (bytes >> 8 & 255);
}

inline unsigned __dp2a_hi(unsigned halves, unsigned bytes, unsigned sum) {
  return __dp2a_lo(halves, bytes >> 16, sum);
}

// The signed forms, which wrap around too.
inline int __dp4a(int a, int b, int sum) {
  for (int at = 0; at < 32; at += 8) sum += unsigned(int8_t(a >> at) * int8_t(b >> at));
  return sum;
}

inline int __dp2a_lo(int halves, int bytes, int sum) {
  return unsigned(sum) + int16_t(halves) * int8_t(bytes) + (halves >> 16) * int8_t(bytes >> 8);
}

inline int __dp2a_hi(int halves, int bytes, int sum) { return __dp2a_lo(halves, bytes >> 16, sum); }

inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }

#endif
