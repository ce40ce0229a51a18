// Assertions, and seeded random numbers, for the C tests.
#ifndef OPWRIGHT_TESTS_CHECK_H_
#define OPWRIGHT_TESTS_CHECK_H_

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "opwright/tables.h"

#define CHECK(condition, ...)                                         \
  do {                                                                \
    if (!(condition)) {                                               \
      fprintf(stderr, "%s:%d: %s: ", __FILE__, __LINE__, #condition); \
      fprintf(stderr, __VA_ARGS__);                                   \
      fputc('\n', stderr);                                            \
      exit(1);                                                        \
    }                                                                 \
  } while (0)

// The size of a sweep under //:thorough, or else that of its slice.
static inline int64_t whole_or_slice(int64_t whole, int64_t slice) {
  return getenv("OPWRIGHT_THOROUGH") ? whole : slice;
}

static inline uint64_t random_bits(void) {
  static unsigned short state[3] = {1, 2, 3};
  return (uint64_t)jrand48(state) << 32 | (uint32_t)jrand48(state);
}

// From `low` to `high`, both included.
static inline int64_t random_between(int64_t low, int64_t high) {
  return low + (int64_t)(random_bits() % (uint64_t)(high - low + 1));
}

#define ISA_NAME(isa, enumerator, is_supported) #isa,
__attribute__((unused)) static const char *const isas[] = {OW_COMPILED_ISAS(ISA_NAME)};
enum { ISAS = sizeof isas / sizeof *isas };

#endif
