// Random numbers for both devices: Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011).
//
// The key is the seed, low half first. Element `index` gets word index % 4 of the block whose
// counter is {the low and the high half of index / 4, draw, 0}.
#ifndef OPWRIGHT_PHILOX_H_
#define OPWRIGHT_PHILOX_H_

#include "opwright/image/anywhere.h"

#define OW_PHILOX_ROUNDS 10
#define OW_PHILOX_FACTOR_0 0xD2511F53u
#define OW_PHILOX_FACTOR_1 0xCD9E8D57u
#define OW_PHILOX_STEP_0 0x9E3779B9u
#define OW_PHILOX_STEP_1 0xBB67AE85u

// A place in a seed's numbers.
typedef struct {
  uint64_t seed, index;
  uint32_t draw;
} ow_random;

// That of the element `count` further on.
OW_ANYWHERE ow_random ow_skip(ow_random at, int64_t count) {
  at.index += count;
  return at;
}

// That of another, independent number for the same element.
OW_ANYWHERE ow_random ow_next_draw(ow_random at) {
  at.draw++;
  return at;
}

OW_ANYWHERE uint32_t ow_random_bits(ow_random at) {
  uint32_t a = at.index >> 2, b = at.index >> 34, c = at.draw, d = 0;
  for (uint32_t round = 0; round < OW_PHILOX_ROUNDS; round++) {
    const uint64_t first = (uint64_t)a * OW_PHILOX_FACTOR_0,
                   second = (uint64_t)c * OW_PHILOX_FACTOR_1;
    a = (uint32_t)(second >> 32) ^ b ^ ((uint32_t)at.seed + round * OW_PHILOX_STEP_0);
    c = (uint32_t)(first >> 32) ^ d ^ ((uint32_t)(at.seed >> 32) + round * OW_PHILOX_STEP_1);
    b = (uint32_t)second, d = (uint32_t)first;
  }
  return at.index & 2 ? (at.index & 1 ? d : c) : (at.index & 1 ? b : a);
}

// The top 24 bits, as a number from 0 to below 1.
OW_ANYWHERE float ow_random_uniform(ow_random at) { return (ow_random_bits(at) >> 8) * 0x1p-24f; }

#endif
