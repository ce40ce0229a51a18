// A thread with groups of its own has their keys and a strip. Where the threads share a group,
// there is one set of keys, and a further strip for each.
static ow_scratch_size scratch(const ow_tensor *grad, const ow_tensor *q, const ow_tensor *k,
                               const ow_tensor *v, bool causal, const ow_value *scale,
                               const ow_tensor *mask, const ow_tensor *grad_q,
                               const ow_tensor *grad_k, const ow_tensor *grad_v) {
  const int64_t real = ow_real_size(q), keys = ow_round_up(ow_size(k, -2) + 1, TILE);
  const int64_t both = pitch_for(ow_size(k, -1)) + pitch_for(ow_size(v, -1));
  // The structs hold ow_real, and so may be twice as large as here.
  const int64_t records = 2 * (sizeof(strip) + keys / TILE * sizeof(tile_record));
  const int64_t of_keys = (2 * keys + 1) * both * real + OW_MOST_TILE_BYTES + keys / TILE;
  const int64_t of_strip = (4 * both + 2 * keys) * PITCH * real + records;
  return (ow_scratch_size){of_keys, of_keys + 2 * of_strip};
}
