// Masks and reductions at one precision. No include guards: kernel.h includes this twice.

OW_INLINE VEC F(ow_where)(MASK mask, VEC yes, VEC no) { return ow_select(mask, yes, no); }
OW_INLINE MASK F(ow_choose)(MASK mask, MASK yes, MASK no) { return ow_select(mask, yes, no); }
OW_INLINE MASK F(ow_splat_mask)(bool x) { return (MASK){0} - (BY(int32_t, int64_t))x; }
OW_INLINE VEC F(ow_from_mask)(MASK mask) { return (VEC)(mask & (MASK)SPLAT(1)); }

OW_INLINE MASK F(ow_lane_numbers)(void) {
  static const BY(int32_t, int64_t)
      numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return (MASK)ow_load_lanes(numbers, LANES, sizeof *numbers);
}

OW_INLINE MASK F(ow_lanes_below)(int64_t count) {
  return F(ow_lane_numbers)() < (int32_t)ow_max_i64(ow_min_i64(count, LANES), 0);
}

// Lane k is lane order[k] of `low` followed by `high`.
OW_INLINE VEC F(ow_pick)(VEC low, VEC high, MASK order) {
#ifdef __clang__
  VEC picked = low;
  for (int k = 0; k < LANES; k++) picked[k] = (order[k] < LANES ? low : high)[order[k] % LANES];
  return picked;
#else
  return __builtin_shuffle(low, high, order);
#endif
}

// `high` starts with the last element of `low`.
OW_INLINE VEC F(ow_even_lanes)(VEC low, VEC high) {
  const MASK lane = F(ow_lane_numbers)();
  return F(ow_pick)(low, high, 2 * lane - (lane >= LANES / 2));
}

typedef int8_t F(ow_bools) __attribute__((vector_size(LANES)));

OW_INLINE MASK F(ow_load_mask)(const uint8_t *p, int n) {
  F(ow_bools) bytes = {0};
  memcpy(&bytes, p, n);
  return __builtin_convertvector(bytes, MASK) != 0;
}

OW_INLINE void F(ow_store_mask)(uint8_t *p, int n, MASK mask) {
  const F(ow_bools) bytes = __builtin_convertvector(-mask, F(ow_bools));
  memcpy(p, &bytes, n);
}

// A reduction has 64 bytes of accumulators on every ISA, so that its bits are the same on all. They
// rotate, which costs nothing in registers, and does not change the tree that folds them.
typedef struct {
  VEC at[64 / OW_VECTOR_BYTES];
} F(ow_parts);

OW_INLINE F(ow_parts) F(ow_parts_of)(REAL identity) {
  F(ow_parts) parts;
#pragma GCC unroll 4
  for (int k = 0; k < 64 / OW_VECTOR_BYTES; k++) parts.at[k] = SPLAT(identity);
  return parts;
}

// `next` is parts->at[0], combined with one more vector of `n` lanes.
OW_INLINE void F(ow_rotate)(F(ow_parts) * parts, int n, VEC next) {
  if (n < LANES) next = F(ow_where)(F(ow_lanes_below)(n), next, parts->at[0]);
#pragma GCC unroll 4
  for (int k = 1; k < 64 / OW_VECTOR_BYTES; k++) parts->at[k - 1] = parts->at[k];
  parts->at[64 / OW_VECTOR_BYTES - 1] = next;
}

OW_INLINE VEC F(ow_plus)(VEC a, VEC b) { return a + b; }
OW_INLINE VEC F(ow_times)(VEC a, VEC b) { return a * b; }

// The sign of a zero does not depend on the order of these operands, and so not on the rotation.
OW_INLINE VEC F(ow_upper)(VEC a, VEC b) {
  return (VEC)((MASK)F(ow_max)(a, b) & (MASK)F(ow_max)(b, a));
}
OW_INLINE VEC F(ow_lower)(VEC a, VEC b) { return -F(ow_upper)(-a, -b); }

#define OW_FOLD(name, combine)                                                       \
  OW_INLINE REAL name(F(ow_parts) parts) {                                           \
    VEC *at = parts.at;                                                              \
    _Pragma("GCC unroll 2") for (int half = 32 / OW_VECTOR_BYTES; half; half /= 2) { \
      for (int k = 0; k < half; k++) at[k] = combine(at[k], at[k + half]);           \
    }                                                                                \
    _Pragma("GCC unroll 4") for (int half = LANES / 2; half; half /= 2) {            \
      *at = combine(*at, F(ow_pick)(*at, *at, F(ow_lane_numbers)() ^ half));         \
    }                                                                                \
    return (*at)[0];                                                                 \
  }
OW_FOLD(F(ow_fold_sum), F(ow_plus))
OW_FOLD(F(ow_fold_prod), F(ow_times))
OW_FOLD(F(ow_fold_max), F(ow_upper))
OW_FOLD(F(ow_fold_min), F(ow_lower))
#undef OW_FOLD

#include "opwright/routines/vector_math.h"
