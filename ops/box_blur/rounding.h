// How OpenCV turns a window's sum into its mean. Both devices get it from the host.
#ifndef OPS_BOX_BLUR_ROUNDING_H_
#define OPS_BOX_BLUR_ROUNDING_H_

// The mean is (sum + bias) * scale in float32, rounded to even.
typedef struct {
  float bias, scale;
} rounding;

// Up to 256 pixels, OpenCV adds this to the sum and rounds the quotient down. Halves round up, and
// where the area is a power of two so does the sum below a half.
static inline int addend_of(int area) { return area / 2 + (area > 1 && !(area & (area - 1))); }

// Larger windows are multiplied in float32. For the others, the bias moves a sum off the ties.
static inline rounding rounding_of(int area) {
  const rounding r = {area > 256 ? 0 : addend_of(area) - (area - 1) / 2.0f, (float)(1.0 / area)};
  return r;
}

#endif
