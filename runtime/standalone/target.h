// What an exported model asks of its compiler and its processor.
#ifndef OPWRIGHT_STANDALONE_TARGET_H_
#define OPWRIGHT_STANDALONE_TARGET_H_

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || defined(__ASSOCIATIVE_MATH__)
#error "-ffast-math, -Ofast and their parts change the model's results. Remove the flag."
#endif
#if __SIZEOF_POINTER__ != 8 || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The model needs a 64-bit, little-endian processor."
#endif

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

// Clang lacks this builtin, and makes one instruction of the loop where it knows the order.
#ifdef __clang__
#define OW_SHUFFLE_TWO(a, b, ...)                                            \
  ({                                                                         \
    __auto_type ow_a = (a);                                                  \
    __auto_type ow_b = (b);                                                  \
    __auto_type ow_order = (__VA_ARGS__);                                    \
    __auto_type ow_made = ow_a;                                              \
    const int ow_n = sizeof ow_a / sizeof ow_a[0];                           \
    _Pragma("unroll") for (int ow_k = 0; ow_k < ow_n; ow_k++) {              \
      const int ow_from = ow_order[ow_k] & (ow_n - 1);                       \
      ow_made[ow_k] = ow_order[ow_k] & ow_n ? ow_b[ow_from] : ow_a[ow_from]; \
    }                                                                        \
    ow_made;                                                                 \
  })
#define OW_SHUFFLE_ONE(a, order)             \
  ({                                         \
    __auto_type ow_only = (a);               \
    OW_SHUFFLE_TWO(ow_only, ow_only, order); \
  })
// An order of four lanes in braces counts as four arguments.
#define OW_SEVENTH(a, b, c, d, e, f, g, ...) g
#define __builtin_shuffle(...) \
  OW_SEVENTH(__VA_ARGS__, OW_SHUFFLE_TWO, , , OW_SHUFFLE_TWO, OW_SHUFFLE_ONE, )(__VA_ARGS__)
#endif

#endif
