// One pixel as torchvision adjusts a tensor, for both devices. Each of its steps rounds to float32,
// and `a.add(b, alpha=c)` is a fused multiply-add. `is_bytes` is for uint8, and else white is 1.
#ifndef OPS_ADJUST_COLOR_TORCHVISION_H_
#define OPS_ADJUST_COLOR_TORCHVISION_H_

OW_KERNEL integer tensor_element(real v, bool is_bytes) {
  return is_bytes ? truncated(v) : bits_of_real(v);
}

OW_KERNEL real tensor_gray(pixel p) {
  return ow_fma(p.of[2], splat(0.114f), ow_fma(p.of[1], splat(0.587f), p.of[0] * 0.2989f));
}

// `rest` is 1 - factor, from before either was rounded.
OW_KERNEL result_pixel tensor_saturation(pixel p, float factor, float rest, bool is_bytes) {
  const real gray = is_bytes ? floored(tensor_gray(p)) : tensor_gray(p);
  result_pixel result = {0};
  UNROLLED(c, 3) {
    const real blend = ow_fma(gray, splat(rest), p.of[c] * factor);
    result.of[c] = tensor_element(clamped(blend, 0, is_bytes ? 255 : 1), is_bytes);
  }
  return result;
}

OW_KERNEL real fraction_of(real v) { return v - floored(v); }

// From 0 to 1. `range` is not zero.
OW_KERNEL real tensor_hue(pixel p, real value, real range) {
  const real r = p.of[0], g = p.of[1], b = p.of[2];
  const real before = ow_select(r == value, b, ow_select(g == value, r, g));
  const real after = ow_select(r == value, g, ow_select(g == value, b, r));
  const real primary = ow_select(r == value, splat(0), ow_select(g == value, splat(2), splat(4)));
  const real sixths = (value - before) / range + primary - (value - after) / range;
  return fraction_of(sixths * (1.0f / 6) + 1);
}

OW_KERNEL result_pixel tensor_turn(pixel p, float turn, bool is_bytes) {
  UNROLLED(c, 3) p.of[c] *= is_bytes ? 1.0f / 255 : 1;
  const real value = greater(greater(p.of[0], p.of[1]), p.of[2]);
  const real range = value - lesser(lesser(p.of[0], p.of[1]), p.of[2]);
  const real saturation = range / ow_select(range == 0, splat(1), value);
  const real hue = tensor_hue(p, value, ow_select(range == 0, splat(1), range));
  const real sixths = fraction_of(hue + turn) * 6, sector = floored(sixths);
  const real faded = saturation * (sixths - sector), least = 1 - saturation;
  const real falling = clamped((1 - faded) * value, 0, 1), low = clamped(least * value, 0, 1);
  const real rising = clamped((faded + least) * value, 0, 1);
  const real zero_if_finite = p.of[0] * 0 + p.of[1] * 0 + p.of[2] * 0;

  result_pixel result = {0};
  UNROLLED(c, 3) {
    real own = sector - 2.0f * c;  // the sectors from this channel's primary
    own = ow_select(own < 0, own + 6, own);
    real v = ow_select(own < 2, falling, ow_select(own < 4, low, rising));
    v = ow_select(own < 1, value, ow_select(own < 5, v, value));
    v = is_bytes ? v * 255.999f : ow_select(zero_if_finite == 0, v, splat(NAN));
    result.of[c] = tensor_element(v, is_bytes);
  }
  return result;
}

#endif
