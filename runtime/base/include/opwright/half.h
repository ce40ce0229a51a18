// float16 and bfloat16 as storage types. They are structs, so arithmetic on them does not compile.
#ifndef OPWRIGHT_HALF_H_
#define OPWRIGHT_HALF_H_

#include <stdint.h>

typedef struct {
  uint16_t bits;
} ow_f16;

typedef struct {
  uint16_t bits;
} ow_bf16;

#endif
