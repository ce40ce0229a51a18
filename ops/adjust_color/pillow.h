// One uint8 pixel as Pillow adjusts it, for both devices. Levels are held in floats, where the
// products below are exact.
#ifndef OPS_ADJUST_COLOR_PILLOW_H_
#define OPS_ADJUST_COLOR_PILLOW_H_

// BT.601's weights have 16 bits of fraction. Rounding is left to a truncation.
OW_KERNEL real pillow_gray(pixel p) {
  const real red = ow_fma(p.of[0], splat(19595 * 0x1p-16f), splat(0.5f));
  const real green = ow_fma(p.of[1], splat(38470 * 0x1p-16f), red);
  return ow_fma(p.of[2], splat(7471 * 0x1p-16f), green);
}

// The product and the sum each round. `factor` is at most 256.
OW_KERNEL result_pixel pillow_saturation(pixel p, float factor) {
  const real gray = floored(pillow_gray(p));
  result_pixel result = {0};
  UNROLLED(c, 3) result.of[c] = truncated(gray + (p.of[c] - gray) * factor);
  return result;
}

// From -43 to 212, in 255ths of a turn. Where the exact hue is a whole number, the truncation shows
// which way Pillow's floats have rounded, so these round at the same steps.
OW_KERNEL real pillow_hue(pixel p, real value, real range) {
  const real r = p.of[0], g = p.of[1], b = p.of[2];
  const real lead = ow_select(r == value, g - b, ow_select(g == value, b - r, r - g));
  const real primary = ow_select(r == value, splat(0), ow_select(g == value, splat(2), splat(4)));
  const real way = ow_copysign(splat(1), lead), divisor = greater(range, splat(1));
  const real sixths = ow_fma(-way, (divisor - ow_abs(lead)) / divisor, primary + way);
  // With 1 / 6 in two parts, this rounds as a division would.
  const real turns = ow_fma(sixths, splat(0x1.555556p-3f), sixths * -0x1.555556p-28f);
  return floored(turns * 255);
}

// `shift` is from 0 to 255, and the sum wraps as a byte does.
OW_KERNEL result_pixel pillow_turn(pixel p, float shift) {
  const real value = greater(greater(p.of[0], p.of[1]), p.of[2]);
  const real range = value - lesser(lesser(p.of[0], p.of[1]), p.of[2]);
  const real chroma = value * floored(255 * range / greater(value, splat(1)));
  real hue = pillow_hue(p, value, range);
  hue += ow_select(hue < 0, splat(shift + 255), splat(shift));
  hue = ow_select(hue > 255, hue - 256, hue);

  // A channel has the whole value within a sixth of a turn of its primary, and fades over the next.
  const float sixth = 42.5f;
  const real beyond[] = {2 * sixth - ow_abs(hue - 3 * sixth), ow_abs(hue - 2 * sixth) - sixth,
                         ow_abs(hue - 4 * sixth) - sixth};
  result_pixel result = {0};
  UNROLLED(c, 3) {
    const real faded = chroma * clamped(beyond[c], 0, sixth);
    result.of[c] = nearest(ow_fma(faded, splat(-1 / (255 * sixth)), value));
  }
  return result;
}

#endif
