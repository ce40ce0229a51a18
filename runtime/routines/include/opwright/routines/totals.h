// Running sums with twice the precision of their terms, so that the error does not grow with the
// length. Floats are widened. Doubles keep what each addition lost, by Knuth's TwoSum.
//
// kernel.h includes this.
#ifndef OPWRIGHT_ROUTINES_TOTALS_H_
#define OPWRIGHT_ROUTINES_TOTALS_H_

#define OW_TWO_SUM(type, total, term)                                   \
  const type next = (total)->sum + (term), taken = next - (total)->sum; \
  (total)->lost += ((total)->sum - (next - taken)) + ((term) - taken);  \
  (total)->sum = next

typedef struct {
  double sum, lost;
} ow_compensated;

OW_INLINE void ow_add_to_total(ow_compensated *total, double term) {
  OW_TWO_SUM(double, total, term);
}

// Once a sum is infinite, what it lost is NaN.
OW_INLINE double ow_round_total(ow_compensated total) {
  return total.lost == total.lost ? total.sum + total.lost : total.sum;
}

// A total for each lane of a vector.
typedef struct {
  ow_vf64 half[2];
} ow_totals_f32;

typedef struct {
  ow_vf64 sum, lost;
} ow_totals_f64;

typedef double ow_widened __attribute__((vector_size(2 * OW_VECTOR_BYTES)));

OW_INLINE void ow_add_to_totals_f32(ow_totals_f32 *totals, ow_vf32 terms) {
  const union {
    ow_widened whole;
    ow_vf64 half[2];
  } wide = {__builtin_convertvector(terms, ow_widened)};
  totals->half[0] += wide.half[0];
  totals->half[1] += wide.half[1];
}

OW_INLINE void ow_add_to_totals_f64(ow_totals_f64 *totals, ow_vf64 terms) {
  OW_TWO_SUM(ow_vf64, totals, terms);
}
#undef OW_TWO_SUM

OW_INLINE double ow_total_of_lane(ow_totals_f32 totals, int lane) {
  return totals.half[lane / OW_LANES_F64][lane % OW_LANES_F64];
}

OW_INLINE ow_vf32 ow_round_totals_f32(ow_totals_f32 totals) {
  const union {
    ow_vf64 half[2];
    ow_widened whole;
  } wide = {{totals.half[0], totals.half[1]}};
  return __builtin_convertvector(wide.whole, ow_vf32);
}

OW_INLINE ow_vf64 ow_round_totals_f64(ow_totals_f64 totals) {
  return ow_where_f64(totals.lost == totals.lost, totals.sum + totals.lost, totals.sum);
}

// A sum along a row has a total for each accumulator of ow_parts, so every ISA gives the same bits.
#define OW_PARTS (64 / OW_VECTOR_BYTES)
#define OW_ROW_TOTALS(p, lanes)                                                 \
  typedef struct {                                                              \
    ow_totals_##p at[OW_PARTS];                                                 \
  } ow_row_totals_##p;                                                          \
                                                                                \
  /* `parts` has made a whole number of turns. */                               \
  OW_INLINE void ow_add_parts_##p(ow_row_totals_##p *row, ow_parts_##p parts) { \
    _Pragma("GCC unroll 4") for (int k = 0; k < OW_PARTS; k++) {                \
      ow_add_to_totals_##p(&row->at[k], parts.at[k]);                           \
    }                                                                           \
  }
OW_ROW_TOTALS(f32, OW_LANES_F32)
OW_ROW_TOTALS(f64, OW_LANES_F64)
#undef OW_ROW_TOTALS

// Adds one vector of `n` lanes. The totals rotate, as ow_parts do.
OW_INLINE void ow_add_to_row_f32(ow_row_totals_f32 *row, int n, ow_vf32 terms) {
  if (n < OW_LANES_F32) terms = ow_where_f32(ow_lanes_below_f32(n), terms, ow_splat_f32(0));
  ow_totals_f32 next = row->at[0];
  ow_add_to_totals_f32(&next, terms);
#pragma GCC unroll 4
  for (int k = 1; k < OW_PARTS; k++) row->at[k - 1] = row->at[k];
  row->at[OW_PARTS - 1] = next;
}

// The sum of the totals, and of `rest`.
OW_INLINE double ow_fold_row_f32(ow_row_totals_f32 row, double rest) {
  ow_parts_f64 parts;
#pragma GCC unroll 4
  for (int k = 0; k < OW_PARTS; k++) {
    const int far = k + OW_PARTS;
    parts.at[k] = row.at[k / 2].half[k % 2] + row.at[far / 2].half[far % 2];
  }
  return ow_fold_sum_f64(parts) + rest;
}

OW_INLINE double ow_fold_row_f64(ow_row_totals_f64 row, double rest) {
  ow_compensated total = {rest, 0};
#pragma GCC unroll 8
  for (int k = 0; k < 8; k++) {
    ow_add_to_total(&total, row.at[k / OW_LANES_F64].sum[k % OW_LANES_F64]);
    total.lost += row.at[k / OW_LANES_F64].lost[k % OW_LANES_F64];
  }
  return ow_round_total(total);
}
#undef OW_PARTS

#endif
