// Cumulative histograms of a hexadecimal digit: lane j counts the digits that are below j.
#ifndef OPWRIGHT_IMAGE_COUNTS_H_
#define OPWRIGHT_IMAGE_COUNTS_H_

#include "opwright/pixels.h"

enum { OW_DIGITS = 16 };

// Of up to 255 digits, and of up to 65,535.
typedef uint8_t ow_tally __attribute__((vector_size(OW_DIGITS)));
typedef OW_PX(uint16_t) ow_counts_part;
typedef union {
  ow_counts_part parts[2 * OW_DIGITS / OW_PX_BYTES];
  uint16_t below[OW_DIGITS];
} ow_counts;

OW_INLINE ow_tally ow_tally_of(size_t digit) {
  static const uint8_t step[2 * OW_DIGITS] = {[OW_DIGITS... 2 * OW_DIGITS - 1] = 1};
  ow_tally tally;
  memcpy(&tally, step + OW_DIGITS - 1 - digit, sizeof tally);
  return tally;
}

// From how many there are of each digit.
OW_INLINE ow_tally ow_cumulate(ow_tally each) {
  const ow_tally lanes = {16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
  ow_tally sums = each;
  OW_UNROLLED(stage, 4) {
    sums += __builtin_shuffle((ow_tally){0}, sums, lanes - (uint8_t)(1 << stage));
  }
  return sums - each;
}

// ow_counts_add(counts, tally, sign)   adds or subtracts, for a sign of 1 or -1
// ow_digit_at(counts, rank)            the digit that has `rank` others before it, once sorted
#if OW_PX_BYTES == 32
OW_INLINE ow_counts ow_counts_add(ow_counts counts, ow_tally tally, int sign) {
  const ow_counts_part wide = (ow_counts_part)_mm256_cvtepu8_epi16((__m128i)tally);
  return (ow_counts){{sign > 0 ? counts.parts[0] + wide : counts.parts[0] - wide}};
}

OW_INLINE int ow_digit_at(ow_counts counts, uint16_t rank) {
  return __builtin_popcount(_mm256_movemask_epi8((__m256i)(counts.parts[0] <= rank))) / 2 - 1;
}
#else
OW_INLINE ow_counts ow_counts_add(ow_counts counts, ow_tally tally, int sign) {
  const ow_counts_part low = (ow_counts_part)ow_px_zip_low(tally, (ow_px){0}, 1);
  const ow_counts_part high = (ow_counts_part)ow_px_zip_high(tally, (ow_px){0}, 1);
  return (ow_counts){
      {counts.parts[0] + (sign > 0 ? low : -low), counts.parts[1] + (sign > 0 ? high : -high)}};
}

OW_INLINE int ow_digit_at(ow_counts counts, uint16_t rank) {
  typedef OW_PX(uint64_t) halves;
  const halves ones = (halves)(-(counts.parts[0] <= rank) - (counts.parts[1] <= rank));
  // The product's top 16 bits are the sum of the four lanes.
  return ((ones[0] + ones[1]) * 0x0001000100010001 >> 48) - 1;
}
#endif

#endif
