// The loop around an elementwise kernel. The generated file that includes this defines OW_INPUTS,
// OW_TENSORS, ow_attributes, and ow_apply, which computes the results' vectors from the inputs'.

#define OW_EACH(t, from, to) _Pragma("GCC unroll 12") for (int t = from; t < to; t++)

enum { OW_AHEAD = 768 };  // bytes to prefetch

// A repeated input is in `v` already. `start` is the run's logical index.
OW_INLINE void ow_map_vector(const ow_attributes *attributes, ow_t *const *data, uint32_t repeated,
                             int64_t start, ow_index i, ow_vec *v) {
  OW_EACH(t, 0, OW_INPUTS) if (!(repeated >> t & 1)) v[t] = ow_load(data[t], i);
  ow_apply(attributes, start + i.offset, v);
}

OW_INLINE void ow_store_results(ow_t *const *data, ow_index i, const ow_vec *v) {
  OW_EACH(t, OW_INPUTS, OW_TENSORS) ow_store(data[t], i, v[t]);
}

OW_INLINE void ow_map_runs(const ow_attributes *attributes, const ow_tile *tile,
                           uint32_t repeated) {
  const int64_t length = tile->length;
  const bool is_near = tile->is_near;
  for (int64_t r = 0; r < tile->rows; r++) {
    const int64_t start = tile->index + r * tile->index_step;
    ow_t *data[OW_TENSORS];
    ow_vec v[OW_TENSORS] = {0}, next[OW_TENSORS], last[OW_TENSORS];
    OW_EACH(t, 0, OW_TENSORS) data[t] = (ow_t *)(tile->data[t] + r * tile->step[t]);
    OW_EACH(t, 0, OW_INPUTS) if (repeated >> t & 1) v[t] = ow_splat(ow_get(data[t]));
    OW_EACH(t, 0, OW_TENSORS) next[t] = last[t] = v[t];

    // The last vector overlaps the one before it, which is cheaper than a partial one.
    const ow_index end = {ow_max_i64(length - OW_LANES, 0), (int)ow_min_i64(length, OW_LANES)};
    int64_t at = 0;
    // Both are loaded before either is stored, or the second load might wait for the first store.
    for (; at + 2 * OW_LANES <= end.offset; at += 2 * OW_LANES) {
      const ow_index first = {at, OW_LANES}, second = {at + OW_LANES, OW_LANES};
      OW_EACH(t, 0, OW_TENSORS) {
        if (is_near || repeated >> t & 1) continue;
        // Every cache line, or AVX-512 is a third slower than AVX2 on large tensors.
        const uintptr_t ahead = (uintptr_t)(data[t] + at) + OW_AHEAD;
        __builtin_prefetch((void *)ahead);
        if (2 * OW_LANES * sizeof(ow_t) > 64) __builtin_prefetch((void *)(ahead + 64));
      }
      ow_map_vector(attributes, data, repeated, start, first, v);
      OW_IN_ORDER();
      ow_map_vector(attributes, data, repeated, start, second, next);
      ow_store_results(data, first, v);
      OW_IN_ORDER();
      ow_store_results(data, second, next);
    }
    // It goes before those that it overlaps, since a result may be written over an input.
    ow_map_vector(attributes, data, repeated, start, end, last);
#pragma GCC unroll 1
    for (; at < end.offset; at += OW_LANES) {
      ow_map_vector(attributes, data, repeated, start, (ow_index){at, OW_LANES}, v);
      ow_store_results(data, (ow_index){at, OW_LANES}, v);
    }
    ow_store_results(data, end, last);
  }
}

// The usual patterns get loops without a test in them.
OW_INLINE void ow_map_tile(const ow_attributes *attributes, const ow_tile *tile) {
  if (OW_IS_BASELINE) ow_map_runs(attributes, tile, tile->repeated);
  else if (tile->repeated == 0) ow_map_runs(attributes, tile, 0);
  else if (OW_INPUTS > 1 && tile->repeated == 2) ow_map_runs(attributes, tile, 2);
  else ow_map_runs(attributes, tile, OW_INPUTS > 2 ? tile->repeated : 1);
}
