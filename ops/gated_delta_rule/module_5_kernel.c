#include "chunk.h"

// The state's columns do not meet. It is held as strips of them, and each strip stays in the
// first-level cache for all of a chunk's products.
enum { STRIP = OW_TILE_COLUMNS < 16 ? 16 : OW_TILE_COLUMNS };

OW_OUTLINE void multiply_in_scan(const product *m) {
  _Static_assert(16 % UNROLL == 0, "each value of unroll_list must divide 16");
  ow_multiply_small(m, UNROLL);
}

typedef struct {
  const float *queries, *keys, *solver;
  float from_start[BT], to_end[BT];  // the decays from the chunk's start, and to its end
  float whole[STRIP];                // the whole chunk's, for each column
} scanned_chunk;

// `values`, `recalled` and `updates` start at the strip's first column.
static void scan_strip(sizes size, const scanned_chunk *chunk, int64_t width, float *strip,
                       const float *values, float *recalled, float *updates) {
  const int64_t depth = size.KP, pitch = size.VP;
  _Alignas(64) float rows[BT][STRIP];
  multiply_in_scan(
      &(product){BT, width, depth, chunk->queries, depth, 1, strip, STRIP, recalled, pitch});
  multiply_in_scan(
      &(product){BT, width, depth, chunk->keys, depth, 1, strip, STRIP, rows[0], STRIP});
  for (int t = 0; t < BT; t++) {
    const ow_vec from_start = ow_splat(chunk->from_start[t]);
    EACH_VECTOR(i, width) {
      ow_store(recalled + t * pitch, i, ow_load(recalled + t * pitch, i) * from_start);
      ow_store(rows[t], i,
               ow_fma(-from_start, ow_load(rows[t], i), ow_load(values + t * pitch, i)));
    }
  }
  multiply_in_scan(&(product){BT, width, BT, chunk->solver, BT, 1, rows[0], STRIP, updates, pitch,
                              .is_lower = true});
  for (int t = 0; t < BT; t++) {
    EACH_VECTOR(i, width) ow_store(rows[t], i, ow_load(updates + t * pitch, i) * chunk->to_end[t]);
  }
  multiply_in_scan(&(product){depth, width, BT, chunk->keys, 1, depth, rows[0], STRIP, strip, STRIP,
                              chunk->whole});
}

OW_KERNEL float *in_strips(sizes size, float *strips, int64_t row, int64_t column) {
  return strips + column / STRIP * STRIP * size.KP + row * STRIP + column % STRIP;
}

// `final_state` may be `state`.
OW_KERNEL void module_5(sizes size, const float *queries, const float *keys, const float *values,
                        const float *since_start, const float *between, const float *solver,
                        const float *state, float *recalled, float *updates, float *final_state) {
  const int64_t room = size.KP * ow_round_up(size.VP, STRIP);
  float *strips = ow_scratch(float, room);
  for (int64_t head = 0; head < size.B * size.H; head++) {
    if (!state || size.K < size.KP || size.V < size.VP) memset(strips, 0, room * sizeof *strips);
    for (int64_t r = 0; state && r < size.K; r++, state += size.V) {
      OW_FOR(i, ow_row_of(size.V),
             ow_store(in_strips(size, strips, r, i.offset), ow_vector_at(0), ow_load(state, i)));
    }
    for (int64_t n = head * size.N; n < (head + 1) * size.N; n++) {
      scanned_chunk chunk = {queries + n * BT * size.KP, keys + n * BT * size.KP,
                             solver + n * BT * BT};
      EACH_VECTOR(i, BT) {
        ow_store(chunk.from_start, i, decay_of(ow_load(since_start + n * BT, i)));
        ow_store(chunk.to_end, i, decay_of(ow_load(between + (n * BT + BT - 1) * BT, i)));
      }
      EACH_VECTOR(i, STRIP) ow_store(chunk.whole, i, ow_splat(chunk.from_start[BT - 1]));
      for (int64_t column = 0; column < size.VP; column += STRIP) {
        const int64_t at = n * BT * size.VP + column;
        scan_strip(size, &chunk, ow_min_i64(STRIP, size.VP - column),
                   in_strips(size, strips, 0, column), values + at, recalled + at, updates + at);
      }
    }
    for (int64_t r = 0; r < size.K; r++, final_state += size.V) {
      OW_FOR(
          i, ow_row_of(size.V),
          ow_store(final_state, i, ow_load(in_strips(size, strips, r, i.offset), ow_vector_at(0))));
    }
  }
}
