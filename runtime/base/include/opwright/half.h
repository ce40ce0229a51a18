// The storage types of 16 and 8 bits. They are structs, so arithmetic on them does not compile.
#ifndef OPWRIGHT_HALF_H_
#define OPWRIGHT_HALF_H_

#include <stdint.h>

typedef struct {
  uint16_t bits;
} ow_f16;

typedef struct {
  uint16_t bits;
} ow_bf16;

// It has no infinity, and saturates at 448.
typedef struct {
  uint8_t bits;
} ow_e4m3;

typedef struct {
  uint8_t bits;
} ow_e5m2;

#endif
