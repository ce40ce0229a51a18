// Loops and reductions over a row, tails included. Part of elements.h.
//
//   ow_vec total = OW_SUM(i, row, ow_load(x, i));
//   OW_FOR(i, row, ow_store(out, i, ow_load(x, i) / total));
//
// The last argument is an expression; `({ ...; value; })` holds several statements.
#ifndef OPWRIGHT_LOOPS_H_
#define OPWRIGHT_LOOPS_H_

#include "opwright/row.h"

// `length` consecutive elements.
OW_INLINE ow_row ow_row_of(int64_t length) { return (ow_row){.length = length}; }

#if !OW_IS_BASELINE
#define OW_UNROLL _Pragma("GCC unroll 8")
#define OW_UNROLL_TWICE _Pragma("GCC unroll 2")
#else
#define OW_UNROLL
#define OW_UNROLL_TWICE
#endif

OW_INLINE void ow_fetch(const void *row, int64_t at, int count) {
#pragma GCC unroll 4
  for (size_t byte = 0; byte < count * sizeof(ow_t); byte += 64) {
    __builtin_prefetch((const char *)((const ow_t *)row + at) + byte, 0, 2);
  }
}

#define OW_FOR(i, row, ...)                                                    \
  do {                                                                         \
    const int64_t ow_end_ = (row).length * ((row).in_panel ? (row).pitch : 1); \
    const int64_t ow_step_ = (row).in_panel ? (row).pitch : OW_LANES;          \
    int64_t ow_at_ = 0;                                                        \
    OW_UNROLL_TWICE                                                            \
    for (; ow_at_ + ow_step_ <= ow_end_; ow_at_ += ow_step_) {                 \
      const ow_index i = {ow_at_, OW_LANES};                                   \
      if ((row).fetches) ow_fetch((row).next_input, ow_at_, 1);                \
      __VA_ARGS__;                                                             \
    }                                                                          \
    if (!(row).in_panel && ow_at_ < ow_end_) {                                 \
      const ow_index i = {ow_at_, (int)(ow_end_ - ow_at_) & (OW_LANES - 1)};   \
      __VA_ARGS__;                                                             \
    }                                                                          \
  } while (0)

OW_INLINE ow_mask ow_lane_numbers(void) {
  ow_mask lanes;
  OW_UNROLLED(k, OW_LANES) lanes[k] = k;
  return lanes;
}

#if OW_FLOATING

// The order of a reduction is the same on every ISA and in panels. Within a block, element j goes
// to accumulator j % OW_SLOTS; the accumulators are then folded in halves, and the blocks are
// combined pairwise, so the error grows with the logarithm of the length.
enum { OW_SLOTS = 128 / sizeof(ow_real), OW_PARTS = OW_SLOTS / OW_LANES, OW_BLOCK = 32 * OW_SLOTS };

typedef enum { OW_REDUCE_SUM, OW_REDUCE_MAX } ow_reduction;

// Every lane of the result holds its row's sum.
#define OW_SUM(i, row, ...) OW_REDUCE(OW_REDUCE_SUM, i, row, __VA_ARGS__)

// Every lane of the result holds its row's largest value. NaN is passed over.
#define OW_MAX(i, row, ...) OW_REDUCE(OW_REDUCE_MAX, i, row, __VA_ARGS__)

OW_INLINE ow_vec ow_identity(ow_reduction how) {
  return ow_splat(how == OW_REDUCE_SUM ? 0 : -INFINITY);
}

OW_INLINE ow_vec ow_combine(ow_reduction how, ow_vec total, ow_vec v) {
  return how == OW_REDUCE_SUM ? total + v : ow_greater(v, total);
}

// Folds `count` vectors, a power of two, in halves, and then their lanes.
OW_INLINE ow_vec ow_fold_parts(ow_reduction how, ow_vec *parts, int count) {
  const int levels = __builtin_ctz(count);
  OW_UNROLLED(level, levels) {
    const int half = count / 2 >> level;
    OW_UNROLLED(k, half) parts[k] = ow_combine(how, parts[k], parts[k + half]);
  }
  ow_vec v = parts[0];
  OW_UNROLLED(level, __builtin_ctz(OW_LANES)) {
    v = ow_combine(how, v, __builtin_shuffle(v, ow_lane_numbers() ^ (OW_LANES / 2 >> level)));
  }
  // Lanes may disagree on the sign of a largest value of zero.
  return how == OW_REDUCE_SUM ? v : ow_splat(v[0]);
}

// The first `used` slots hold values.
OW_INLINE ow_vec ow_fold_slots(ow_reduction how, ow_vec *slots, int used) {
  while (used > 1) {
    const int half = 1 << (31 - __builtin_clz(used - 1));
    for (int k = half; k < used; k++) slots[k - half] = ow_combine(how, slots[k - half], slots[k]);
    used = half;
  }
  return slots[0];
}

// A stack of partial results that merges as a binary counter carries.
typedef struct {
  int depth;
  ow_vec totals[56];
} ow_cascade;

OW_INLINE void ow_cascade_push(ow_reduction how, ow_cascade *stack, int64_t block, ow_vec v) {
  for (; block & 1; block >>= 1) v = ow_combine(how, stack->totals[--stack->depth], v);
  stack->totals[stack->depth++] = v;
}

OW_INLINE ow_vec ow_cascade_finish(ow_reduction how, ow_cascade *stack, ow_vec v) {
  while (stack->depth) v = ow_combine(how, stack->totals[--stack->depth], v);
  return v;
}

#define OW_REDUCE_ALONG(how, i, row, begin, end, ...)                                         \
  ({                                                                                          \
    ow_vec ow_parts_[OW_PARTS];                                                               \
    OW_UNROLL                                                                                 \
    for (int ow_k_ = 0; ow_k_ < OW_PARTS; ow_k_++) ow_parts_[ow_k_] = ow_identity(how);       \
    int64_t ow_at_ = (begin);                                                                 \
    for (; ow_at_ + OW_SLOTS <= (end); ow_at_ += OW_SLOTS) {                                  \
      if (how == OW_REDUCE_SUM && (row).fetches) ow_fetch((row).result, ow_at_, OW_SLOTS);    \
      OW_UNROLL                                                                               \
      for (int ow_k_ = 0; ow_k_ < OW_PARTS; ow_k_++) {                                        \
        const ow_index i = {ow_at_ + ow_k_ * OW_LANES, OW_LANES};                             \
        ow_parts_[ow_k_] = ow_combine(how, ow_parts_[ow_k_], (__VA_ARGS__));                  \
      }                                                                                       \
    }                                                                                         \
    if (ow_at_ < (end)) {                                                                     \
      /* A second array takes the run-time index, so that the first can stay in registers. */ \
      ow_vec ow_rest_[OW_PARTS], *ow_next_ = ow_rest_;                                        \
      OW_UNROLL                                                                               \
      for (int ow_k_ = 0; ow_k_ < OW_PARTS; ow_k_++) ow_rest_[ow_k_] = ow_identity(how);      \
      for (; ow_at_ < (end); ow_at_ += OW_LANES) {                                            \
        const ow_index i = {ow_at_, (int)ow_min_i64((end) - ow_at_, OW_LANES)};               \
        const ow_vec ow_value_ = (__VA_ARGS__);                                               \
        *ow_next_++ = ow_select(ow_lane_numbers() < i.count, ow_value_, ow_identity(how));    \
      }                                                                                       \
      OW_UNROLL                                                                               \
      for (int ow_k_ = 0; ow_k_ < OW_PARTS; ow_k_++) {                                        \
        ow_parts_[ow_k_] = ow_combine(how, ow_parts_[ow_k_], ow_rest_[ow_k_]);                \
      }                                                                                       \
    }                                                                                         \
    ow_fold_parts(how, ow_parts_, OW_PARTS);                                                  \
  })

#define OW_REDUCE_ACROSS(how, i, pitch, begin, end, ...)                                          \
  ({                                                                                              \
    ow_vec ow_slots_[OW_SLOTS];                                                                   \
    ow_slots_[0] = ow_identity(how);                                                              \
    for (int64_t ow_at_ = (begin); ow_at_ < (end); ow_at_++) {                                    \
      const ow_index i = {ow_at_ * (pitch), OW_LANES};                                            \
      ow_vec *ow_slot_ = &ow_slots_[ow_at_ & (OW_SLOTS - 1)];                                     \
      const ow_vec ow_value_ = (__VA_ARGS__);                                                     \
      *ow_slot_ =                                                                                 \
          ow_combine(how, ow_at_ - (begin) < OW_SLOTS ? ow_identity(how) : *ow_slot_, ow_value_); \
    }                                                                                             \
    ow_fold_slots(how, ow_slots_, (int)ow_min_i64((end) - (begin), OW_SLOTS));                    \
  })

// The same order for rows of at most four, without a trip through memory.
#define OW_REDUCE_FEW(how, i, pitch, length, ...)                                               \
  ({                                                                                            \
    ow_vec ow_this_ = ow_identity(how), ow_other_ = ow_this_;                                   \
    for (int64_t ow_at_ = 0; ow_at_ < (length); ow_at_++) {                                     \
      const ow_index i = {ow_at_ * (pitch), OW_LANES};                                          \
      const ow_vec ow_updated_ = ow_combine(how, ow_this_, (__VA_ARGS__));                      \
      ow_this_ = ow_other_, ow_other_ = ow_updated_;                                            \
    }                                                                                           \
    (length) & 1 ? ow_combine(how, ow_other_, ow_this_) : ow_combine(how, ow_this_, ow_other_); \
  })

#define OW_REDUCE(how, i, row, ...)                                             \
  ((row).is_few ? OW_REDUCE_FEW(how, i, (row).pitch, (row).length, __VA_ARGS__) \
                : OW_REDUCE_BLOCKS(how, i, row, __VA_ARGS__))

#define OW_REDUCE_BLOCKS(how, i, row, ...)                                                      \
  ({                                                                                            \
    ow_cascade ow_stack_;                                                                       \
    ow_stack_.depth = 0;                                                                        \
    ow_vec ow_total_;                                                                           \
    for (int64_t ow_begin_ = 0;; ow_begin_ += OW_BLOCK) {                                       \
      const int64_t ow_stop_ = ow_min_i64(ow_begin_ + OW_BLOCK, (row).length);                  \
      ow_total_ = (row).in_panel                                                                \
                      ? OW_REDUCE_ACROSS(how, i, (row).pitch, ow_begin_, ow_stop_, __VA_ARGS__) \
                      : OW_REDUCE_ALONG(how, i, row, ow_begin_, ow_stop_, __VA_ARGS__);         \
      if (ow_stop_ == (row).length) break;                                                      \
      ow_cascade_push(how, &ow_stack_, ow_begin_ / OW_BLOCK, ow_total_);                        \
    }                                                                                           \
    ow_cascade_finish(how, &ow_stack_, ow_total_);                                              \
  })

// Adds a row's share to a result that is summed over all rows.
OW_INLINE void ow_accumulate(ow_real *sums, ow_index i, ow_vec v) {
  ow_store(sums, i, ow_load(sums, i) + v);
}

// ow_rowwise_kernel.carry
static inline void ow_carry(void *sums, void *recent, int64_t length) {
  OW_FOR(i, ow_row_of(length), ({
           ow_vec before = ow_load((ow_real *)sums, i), added = ow_load((ow_real *)recent, i);
           ow_vec lost = added - (ow_store((ow_real *)sums, i, before + added) - before);
           // An infinite sum has lost nothing.
           ow_store((ow_real *)recent, i, ow_select(ow_abs(lost) < INFINITY, lost, ow_splat(0)));
         }));
}

// ow_rowwise_kernel.total
static inline void ow_total(void *out, const void *sums, int64_t count, int64_t length) {
  OW_FOR(i, ow_row_of(length), ({
           ow_vec total = ow_splat(0);
           for (int64_t k = 0; k < count; k++)
             total += ow_load((const ow_real *)sums + k * length, i);
           ow_store((ow_t *)out, i, total);
         }));
}

#endif
#endif
