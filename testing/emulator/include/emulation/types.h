// CUDA's vector types. They have its alignments, which UBSan then enforces on every access.
#ifndef OPWRIGHT_EMULATION_TYPES_H_
#define OPWRIGHT_EMULATION_TYPES_H_

#define OW_VECTOR_TYPES(name, T)                                                \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4 { T x, y, z, w; }; \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                    \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }            \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
OW_VECTOR_TYPES(char, signed char)
OW_VECTOR_TYPES(uchar, unsigned char)
OW_VECTOR_TYPES(short, short)
OW_VECTOR_TYPES(ushort, unsigned short)
OW_VECTOR_TYPES(int, int)
OW_VECTOR_TYPES(uint, unsigned)
OW_VECTOR_TYPES(longlong, long long)
OW_VECTOR_TYPES(ulonglong, unsigned long long)
OW_VECTOR_TYPES(float, float)
OW_VECTOR_TYPES(double, double)
#undef OW_VECTOR_TYPES

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};

#endif
