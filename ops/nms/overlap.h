// Intersection over union, in torchvision's order of operations. On CUDA, ow_vec is one value.
typedef struct {
  ow_vec left, top, right, bottom;
} box;

OW_KERNEL ow_vec area_of(box b) { return (b.right - b.left) * (b.bottom - b.top); }

OW_KERNEL ow_vec shared_length(ow_vec kept_from, ow_vec kept_to, ow_vec from, ow_vec to) {
  const ow_vec length =
      ow_select(to < kept_to, to, kept_to) - ow_select(from > kept_from, from, kept_from);
  return ow_select(length > 0, length, (ow_vec){0});
}

OW_KERNEL ow_vec overlap_of(box kept, box other) {
  const ow_vec shared = shared_length(kept.left, kept.right, other.left, other.right) *
                        shared_length(kept.top, kept.bottom, other.top, other.bottom);
  return shared / (area_of(kept) + area_of(other) - shared);
}
