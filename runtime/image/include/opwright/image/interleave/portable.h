// The baseline, from zips alone, since SSE2 has no byte look-up.
#ifndef OPWRIGHT_IMAGE_INTERLEAVE_PORTABLE_H_
#define OPWRIGHT_IMAGE_INTERLEAVE_PORTABLE_H_

// The halves of vectors, of which a run has 2 * channels.
OW_INLINE ow_px ow_px_half(const ow_channels *run, int k) {
  typedef OW_PX(uint64_t) halves;
  const halves v = (halves)run->of[k / 2];
  return (ow_px)(k % 2 ? (halves){v[1], v[1]} : v);
}

// A riffle of n elements doubles each one's position, modulo n - 1. Multiplying it by the number
// of pixels, a power of two, takes it from its pixel to its channel.
OW_INLINE ow_channels ow_riffle(ow_channels run, int channels, int size) {
  ow_channels next = {0};
  OW_UNROLLED(k, channels) {
    next.of[k] = ow_px_zip_low(ow_px_half(&run, k), ow_px_half(&run, k + channels), size);
  }
  return next;
}

OW_INLINE ow_channels ow_deinterleave(const void *pixels, int channels, int size) {
  ow_channels run = {0};
  OW_UNROLLED(k, channels) run.of[k] = ow_px_load((const char *)pixels + k * OW_PX_BYTES);
  for (int factor = 1; factor < OW_PX_BYTES / size; factor *= 2)
    run = channels == 3 ? ow_riffle(run, 3, size) : ow_riffle(run, 4, size);
  return run;
}

// Three channels go as four, and each pixel's spare element is overwritten by the next pixel.
OW_INLINE void ow_interleave(void *pixels, ow_channels run, int channels, int size, bool streams) {
  const ow_channels fours = ow_riffle(ow_riffle(run, 4, size), 4, size);
  if (channels == 4) return (void)memcpy(pixels, &fours, sizeof fours);
  char *to = pixels;
  const char *from = (const char *)&fours;
  for (int k = 1; k < OW_PX_BYTES / size; k++, to += 3 * size, from += 4 * size)
    memcpy(to, from, 4 * size);
  memcpy(to, from, 3 * size);
}

#endif
