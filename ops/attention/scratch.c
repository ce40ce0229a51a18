static ow_scratch_size scratch(const ow_tensor *q, const ow_tensor *k, const ow_tensor *v,
                               bool causal, const ow_value *scale, const ow_tensor *mask,
                               const ow_tensor *out) {
  const int64_t real = ow_real_size(q), positions = ow_size(q, -2);
  const int64_t sums = pitch_for(ow_size(v, -1)) + LINE;
  const int64_t both = pitch_for(ow_size(k, -1)) + LINE + sums;

  // decode.h has a row of sums, a peak and a total for each query and split.
  const int64_t splits = ow_ceil_div(ow_size(k, -2), SPLIT);
  const int64_t heads = ow_numel(out) / (positions * ow_size(out, -1));
  const int64_t shared = heads * ow_min_i64(positions, FEW_QUERIES) * splits * sums;
  const int64_t queries = ow_max_i64(FEW_QUERIES, FEW_POSITIONS * ow_size(q, -3));
  const int64_t decoding = queries * (both + 2 * SPLIT) + SPLIT * both + splits;

  // prefill.h has a tile of keys and values, its scores and bias, and the panels.
  const int64_t panel = OW_MOST_TILE_BYTES / real;
  const int64_t prefilling = (TILE + panel + MOST_PANELS * PANEL) * both + 2 * TILE * panel +
                             sizeof(prefill_memory) / sizeof(ow_real);
  return (ow_scratch_size){shared * real, ow_max_i64(decoding, prefilling) * real};
}
