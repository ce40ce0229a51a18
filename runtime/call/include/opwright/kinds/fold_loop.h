// The loops around a fold's kernel. The generated file that includes this defines ow_attributes;
// ow_term_at, which loads a vector of each input and makes its state; and ow_finish_at.
//
// Terms are merged nearly in pairs, so a sum's error grows with the logarithm of its length. The
// order is the same on every ISA.

enum { OW_WORDS = sizeof(state) / sizeof(ow_vec) };
// Within a block, element j goes to slot j % OW_FOLD_SLOTS.
enum { OW_FOLD_SLOTS = 128 / sizeof(ow_real), OW_FOLD_PARTS = OW_FOLD_SLOTS / OW_LANES };
enum { OW_FOLD_BLOCK = 32 * OW_FOLD_SLOTS, OW_FOLD_AHEAD = 4096 };

// Every member of a state is an ow_vec or an ow_position.
typedef union {
  state whole;
  ow_position words[OW_WORDS];
} ow_state_words;

typedef struct {
  ow_attributes attributes;
  const ow_tile *tile;
} ow_terms;

OW_INLINE state ow_along_at(const ow_terms *t, int64_t row, int64_t at, int count) {
  const ow_position places = ow_lane_numbers() + (int32_t)(t->tile->index + at);
  ow_state_words own = {ow_term_at(&t->attributes, t->tile, row, (ow_index){at, count}, places)};
  const ow_state_words none = {empty()};
  if (count == OW_LANES) return own.whole;
  OW_UNROLLED(w, OW_WORDS)
  own.words[w] = ow_select(ow_lane_numbers() < count, own.words[w], none.words[w]);
  return own.whole;
}

// Ahead of `count` runs of slots, in the first input.
OW_INLINE void ow_fold_fetch(const ow_terms *t, int64_t row, int64_t at, int count) {
  if (t->tile->is_near) return;
  const ow_t *own = (const ow_t *)(t->tile->data[0] + row * t->tile->step[0]) + at;
  OW_UNROLLED(k, count * OW_FOLD_SLOTS * sizeof(ow_t) / 64)
  __builtin_prefetch((const char *)((uintptr_t)own + OW_FOLD_AHEAD + 64 * k));
}

// The elements from `at` to `end`, with the lanes still to merge.
OW_INLINE state ow_fold_block(const ow_terms *t, int64_t row, int64_t at, int64_t end) {
  state parts[OW_FOLD_PARTS];
  OW_UNROLLED(k, OW_FOLD_PARTS) parts[k] = empty();
  for (; at + 4 * OW_FOLD_SLOTS <= end; at += 4 * OW_FOLD_SLOTS) {
    ow_fold_fetch(t, row, at, 4);
    // Along memory, as far as the states fit the registers.
    enum { TOGETHER = OW_WORDS * OW_FOLD_PARTS <= 4 ? OW_FOLD_PARTS : 1 };
    OW_UNROLL
    for (int first = 0; first < OW_FOLD_PARTS; first += TOGETHER) {
      state pairs[2][TOGETHER];
      OW_UNROLLED(n, 4) OW_UNROLLED(k, TOGETHER) {
        const int64_t place = at + n * OW_FOLD_SLOTS + (first + k) * OW_LANES;
        const state own = ow_along_at(t, row, place, OW_LANES);
        pairs[n / 2][k] = n % 2 ? merge(pairs[n / 2][k], own) : own;
        if (TOGETHER > 1) OW_IN_ORDER();
      }
      OW_UNROLLED(k, TOGETHER)
      parts[first + k] = merge(parts[first + k], merge(pairs[0][k], pairs[1][k]));
    }
  }
  for (; at + OW_FOLD_SLOTS <= end; at += OW_FOLD_SLOTS) {
    ow_fold_fetch(t, row, at, 1);
    OW_UNROLL
    for (int k = 0; k < OW_FOLD_PARTS; k++)
      parts[k] = merge(parts[k], ow_along_at(t, row, at + k * OW_LANES, OW_LANES));
  }
  if (at < end) {
    OW_UNROLL
    for (int k = 0; k < OW_FOLD_PARTS; k++) {
      const int64_t left = end - at - k * OW_LANES;
      const state own =
          left <= 0 ? empty() : ow_along_at(t, row, at + k * OW_LANES, ow_min_i64(left, OW_LANES));
      parts[k] = merge(parts[k], own);
    }
  }
  OW_UNROLLED(level, __builtin_ctz(OW_FOLD_PARTS)) {
    const int half = OW_FOLD_PARTS / 2 >> level;
    OW_UNROLLED(k, half) parts[k] = merge(parts[k], parts[k + half]);
  }
  return parts[0];
}

// Each run of `2 * half` lanes, in `a` and then in `b`, merges its second half into its first.
OW_INLINE state ow_merge_halves(state a, state b, int half) {
  const ow_position firsts = 2 * ow_lane_numbers() - (ow_lane_numbers() & (half - 1));
  ow_state_words low = {a}, high = {b};
  OW_UNROLLED(w, OW_WORDS) {
    const ow_position left = low.words[w], right = high.words[w];
    low.words[w] = __builtin_shuffle(left, right, firsts);
    high.words[w] = __builtin_shuffle(left, right, firsts + half);
  }
  return merge(low.whole, high.whole);
}

// Lane k gets all the lanes of rows[k].
OW_INLINE state ow_merge_lanes(state *rows) {
  OW_UNROLLED(level, __builtin_ctz(OW_LANES)) {
    const int half = OW_LANES / 2 >> level;
    OW_UNROLLED(k, half) rows[k] = ow_merge_halves(rows[2 * k], rows[2 * k + 1], half);
  }
  return rows[0];
}

// With the lanes still to merge. Of a row of several blocks, all but the first are empty.
OW_INLINE state ow_fold_row(const ow_terms *t, int64_t row) {
  // The blocks merge as a binary counter carries.
  const int64_t length = t->tile->length;
  state stack[16];
  for (int64_t block = 0, depth = 0;; block++) {
    const int64_t end = ow_min_i64((block + 1) * OW_FOLD_BLOCK, length);
    state total = ow_fold_block(t, row, block * OW_FOLD_BLOCK, end);
    if (length <= OW_FOLD_BLOCK) return total;
    OW_UNROLLED(level, __builtin_ctz(OW_LANES))
    total = ow_merge_halves(total, empty(), OW_LANES / 2 >> level);
    for (int64_t carry = end < length ? block : -1; carry & 1 && depth; carry >>= 1)
      total = merge(stack[--depth], total);
    if (end == length) return total;
    stack[depth++] = total;
  }
}

static void ow_fold_along(const ow_call *call, const ow_tile *given, void *states) {
  const ow_tile tile = *given;
  const ow_terms t = {ow_attributes_of(call), &tile};
  state *own = states, rows[OW_LANES];
  for (int64_t first = 0; first < tile.rows; first += OW_LANES) {
    if (!OW_IS_BASELINE && tile.length < 4 * OW_FOLD_SLOTS && first + OW_LANES <= tile.rows) {
      for (int k = 0; k < OW_LANES; k++) rows[k] = ow_fold_block(&t, first + k, 0, tile.length);
    } else {
      for (int k = 0; k < OW_LANES; k++)
        rows[k] = first + k < tile.rows ? ow_fold_row(&t, first + k) : empty();
    }
    *own++ = ow_merge_lanes(rows);
  }
}

OW_INLINE state ow_across_at(const ow_terms *t, int64_t row, ow_index i) {
  return ow_term_at(&t->attributes, t->tile, row, i,
                    (int32_t)(t->tile->index + row) + (ow_position){0});
}

// Eight runs at a time keep more reads in flight, and the states are stored less often.
OW_INLINE state ow_across_eight(const ow_terms *t, int64_t row, ow_index i) {
  state pairs[4];
  OW_UNROLL
  for (int k = 0; k < 4; k++)
    pairs[k] = merge(ow_across_at(t, row + 2 * k, i), ow_across_at(t, row + 2 * k + 1, i));
  return merge(merge(pairs[0], pairs[1]), merge(pairs[2], pairs[3]));
}

OW_INLINE state ow_across_few(const ow_terms *t, int64_t row, ow_index i) {
  state total = empty();
  for (; row < t->tile->rows; row++) total = merge(total, ow_across_at(t, row, i));
  return total;
}

static void ow_fold_across(const ow_call *call, const ow_tile *given, void *states) {
  const ow_tile tile = *given;
  const ow_terms t = {ow_attributes_of(call), &tile};
  const int64_t whole = tile.rows / 8 * 8;
  state *own = states;
  for (int64_t at = 0; at < tile.length; at += OW_LANES, own++)
    *own = ow_across_few(&t, whole, (ow_index){at, ow_min_i64(tile.length - at, OW_LANES)});
  for (int64_t row = 0, at; row < whole; row += 8) {
    for (at = 0, own = states; !OW_IS_BASELINE && at + OW_LANES <= tile.length;
         at += OW_LANES, own++)
      *own = merge(*own, ow_across_eight(&t, row, (ow_index){at, OW_LANES}));
    for (; at < tile.length; at += OW_LANES, own++)
      *own = merge(
          *own, ow_across_eight(&t, row, (ow_index){at, ow_min_i64(tile.length - at, OW_LANES)}));
  }
}

static void ow_fold_merge(void *states, const void *later, int64_t count) {
  state *own = states;
  for (int64_t k = 0; k * OW_LANES < count; k++) own[k] = merge(own[k], ((const state *)later)[k]);
}

static void ow_fold_finish(const ow_call *call, const void *states, int64_t terms,
                           const ow_tile *tile) {
  const ow_attributes attributes = ow_attributes_of(call);
  const state *own = states;
  for (int64_t at = 0; at < tile->length; at += OW_LANES, own++)
    ow_finish_at(&attributes, *own, terms, tile,
                 (ow_index){at, ow_min_i64(tile->length - at, OW_LANES)});
}
