// The states may be copied. A thread has a slab's tokens, and all that the modules make of them.
static ow_scratch_size scratch(const ow_tensor *q, const ow_tensor *k, const ow_tensor *v,
                               const ow_tensor *g, const ow_tensor *beta, const ow_tensor *state,
                               const ow_tensor *output, const ow_tensor *final_state) {
  const sizes size = sizes_of(1, SLAB, 1, q->shape[3], v->shape[3]);
  // Module 1 sums in doubles, so each of its two results counts three times.
  const int64_t tokens = SLAB * (4 * size.KP + 5 * size.VP + 6 * BT + 4);
  const int64_t modules = BT * (size.KP + size.VP) + size.KP * (2 * size.VP + OW_MOST_TILE_BYTES);
  // Each group of columns may be redone by run_recurrent.
  const int64_t redone = (size.VP / GROUP + 2) * 3 * (size.KP + size.VP);
  return (ow_scratch_size){2 * ow_bytes_of(final_state),
                           (tokens + modules + redone) * sizeof(float)};
}
