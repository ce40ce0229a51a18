// (a * m + b * (255 - m)) / 255, rounded to nearest, is the high byte of this. It fits 16 bits.
#define BLENDED(a, b, m) \
  ((a) * (m) + (b) * (255 - (m)) + 128 + (((a) * (m) + (b) * (255 - (m)) + 128) >> 8))
