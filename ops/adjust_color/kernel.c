// The colour planes of a piece go through one formula, in floats. Any other plane is copied.
//
//   pillow.h        grey, saturation and hue with Pillow's roundings; for both devices
//   torchvision.h   the same with those of torchvision's tensors
//   selection.h     which of them a call takes
#include "ops/pointwise/lanes.h"
#include "selection.h"

enum { SIZE = sizeof(ow_t), IS_BYTES = !OW_FLOATING };

static void as_pillow(const piece *p, adjustment a) {
  if (a.mode == MODE_GRAY) MAP_PIXELS(p, 3, 1, SIZE, x, to_gray(x, true, true));
  else if (a.mode == MODE_HUE) MAP_PIXELS(p, 3, 3, SIZE, x, pillow_turn(x, a.amount));
  else MAP_PIXELS(p, 3, 3, SIZE, x, pillow_saturation(x, a.amount));
}

static void as_torchvision(const piece *p, adjustment a) {
  if (a.mode == MODE_GRAY) MAP_PIXELS(p, 3, 1, SIZE, x, to_gray(x, false, IS_BYTES));
  else if (a.mode == MODE_HUE) MAP_PIXELS(p, 3, 3, SIZE, x, tensor_turn(x, a.amount, IS_BYTES));
  else MAP_PIXELS(p, 3, 3, SIZE, x, tensor_saturation(x, a.amount, a.rest, IS_BYTES));
}

static void adjust_piece(const piece *p, const void *context) {
  const adjustment *a = context;
  const int last = p->inputs - 1;
  if (p->inputs != 3 && p->outputs == p->inputs)
    memcpy(p->to[last], p->from[last], p->count * SIZE);
  if (p->inputs == 1) return;
  if (IS_BYTES && a->is_pillow) as_pillow(p, *a);
  else as_torchvision(p, *a);
}

OW_KERNEL void kernel(ow_band band, ow_image x, int mode, double amount, int arithmetic,
                      ow_image out) {
  const adjustment a = adjustment_of(mode, amount, arithmetic, IS_BYTES);
  map_pieces(band, x, SIZE, out, SIZE, TAKES_RGB, adjust_piece, &a);
}
