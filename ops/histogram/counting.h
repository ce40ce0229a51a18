// The histogram of each channel. Its speed is that of the increments in memory, so a large plane is
// counted by pairs of pixels, which halves them.
#ifndef OPS_HISTOGRAM_COUNTING_H_
#define OPS_HISTOGRAM_COUNTING_H_

#include "ops/histogram/bands.h"

enum { LEVELS = 256 };

// A power of two would put the tables a multiple of 4 KiB apart.
enum { TABLE_PITCH = LEVELS + 16, MOST_TABLES = 8 };

// Neighbouring elements count in different tables, so that equal ones do not wait for each other.
// `count` is a constant, and a multiple of the channels.
OW_KERNEL void count_in_tables(ow_image x, int count, uint32_t (*counts)[LEVELS]) {
  _Alignas(64) uint32_t tables[MOST_TABLES][TABLE_PITCH];
  memset(tables, 0, count * sizeof *tables);
  const int64_t length = x.width * x.channels;
  for (int64_t y = 0, at; y < x.height; y++) {
    const uint8_t *row = ow_image_row(x, y);
    for (at = 0; at + count <= length; at += count) OW_UNROLLED(t, count) tables[t][row[at + t]]++;
    for (int t = 0; at + t < length; t++) tables[t][row[at + t]]++;
  }
  for (int c = 0; c < x.channels; c++) {
    for (int v = 0; v < LEVELS; v += OW_LANES_F32) {
      ow_vu32 sum = {0};
      for (int t = c; t < count; t += x.channels)
        sum += (ow_vu32)ow_load_lanes(tables[t] + v, OW_LANES_F32, sizeof **tables);
      ow_store_lanes(counts[c] + v, OW_LANES_F32, sizeof **counts, (ow_vu8)sum);
    }
  }
}

// A pair's count has 8 bits, so that all fit the first caches. When it wraps around, it is carried.
OW_KERNEL void count_pair(uint8_t *pairs, const uint8_t *pixels, uint32_t *counts) {
  uint16_t pair;
  memcpy(&pair, pixels, sizeof pair);
  if (__builtin_expect(!++pairs[pair], 0)) counts[pair & 255] += 256, counts[pair >> 8] += 256;
}

// Adds the sums of the rows and of the columns of `pairs`. Each fits 16 bits.
OW_KERNEL void add_pairs(const uint8_t *pairs, uint32_t *counts) {
  enum { ACROSS = LEVELS / OW_VECTOR_BYTES };
  ow_vu16 even[ACROSS] = {0}, odd[ACROSS] = {0};
  for (int v = 0; v < LEVELS; v++) {
    ow_vu16 row = {0};
    OW_UNROLLED(k, ACROSS) {
      const ow_vu16 both = (ow_vu16)ow_load_lanes(pairs, OW_VECTOR_BYTES, 1);
      even[k] += both & 255, odd[k] += both >> 8, row += (both & 255) + (both >> 8);
      pairs += OW_VECTOR_BYTES;
    }
    uint64_t fours = 0;
    for (int k = 0; k < OW_LANES_F64; k++) fours += ((ow_vu64)row)[k];
    counts[v] += fours * 0x0001000100010001 >> 48;
  }
  uint16_t columns[2][LEVELS / 2];
  memcpy(columns[0], even, sizeof even), memcpy(columns[1], odd, sizeof odd);
  for (int k = 0; k < LEVELS / 2; k++)
    counts[2 * k] += columns[0][k], counts[2 * k + 1] += columns[1][k];
}

OW_OUTLINE void count_by_pairs(ow_image x, uint32_t *counts) {
  _Alignas(64) uint8_t pairs[LEVELS * LEVELS] = {0};
  memset(counts, 0, LEVELS * sizeof *counts);
  for (int64_t y = 0, at; y < x.height; y++) {
    const uint8_t *row = ow_image_row(x, y);
    for (at = 0; at + OW_VECTOR_BYTES <= x.width; at += OW_VECTOR_BYTES) {
      // In a flat stretch each increment would wait for the one before.
      const ow_vi32 differences = (ow_vi32)(ow_load_lanes(row + at, OW_VECTOR_BYTES, 1) ^ row[at]);
      if (!ow_any(differences != 0)) counts[row[at]] += OW_VECTOR_BYTES;
      else OW_UNROLLED(k, OW_VECTOR_BYTES / 2) count_pair(pairs, row + at + 2 * k, counts);
    }
    for (; at < x.width; at++) counts[row[at]]++;
  }
  add_pairs(pairs, counts);
}

// Sets a row of `counts` for each channel of `x`, which is interleaved and has under 2^32 pixels.
OW_OUTLINE void count_levels(ow_image x, uint32_t (*counts)[LEVELS]) {
  const bool is_large = x.width >= LEVELS && x.width * x.height >= LEVELS * LEVELS / 2;
  if (x.channels == 1 && is_large) count_by_pairs(x, counts[0]);
  else if (x.channels == 3) count_in_tables(x, 6, counts);
  else count_in_tables(x, MOST_TABLES, counts);
}

OW_KERNEL void add_counts(uint32_t (*restrict total)[LEVELS],
                          const uint32_t (*restrict later)[LEVELS], int channels) {
  for (int c = 0; c < channels; c++) {
    for (int v = 0; v < LEVELS; v++) total[c][v] += later[c][v];
  }
}

#endif
