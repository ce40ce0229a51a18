// Runs of pixels as one vector for each channel, whether the image is interleaved or planar.
//
//   const ow_pixels from = ow_pixels_in_row(x, y, size), to = ow_pixels_in_row(out, y, size);
//   OW_FOR_RUNS(at, to) ow_store_channels(to, at, f(ow_load_channels(from, at)));
#ifndef OPWRIGHT_IMAGE_CHANNELS_H_
#define OPWRIGHT_IMAGE_CHANNELS_H_

#include "opwright/image/interleave.h"
#include "opwright/image/view.h"

// A row of 1, 3 or 4 channels. `size` must be a constant where it is used. Setting `channels` to a
// constant too leaves out the code for the others.
typedef struct {
  char *data;
  int64_t width;
  int channels, size;  // the bytes of an element: 1, 2 or 4
  bool planar;
  int64_t plane_pitch;
  bool streams;  // see streaming.h; false unless the kernel sets it
} ow_pixels;

OW_INLINE ow_pixels ow_pixels_in_row(ow_image image, int64_t y, int size) {
  return (ow_pixels){ow_image_row(image, y), image.width,      image.channels, size,
                     image.planar,           image.plane_pitch};
}

OW_INLINE int ow_run_length(ow_pixels row) { return OW_PX_BYTES / row.size; }

// Whether each row ends where the next begins, so that several can be taken as one.
OW_INLINE bool ow_rows_adjoin(ow_image image, int size) {
  return image.pitch == image.width * (image.planar ? 1 : image.channels) * size;
}

// For a pointwise kernel: where both images allow it, makes the band one long row of each.
OW_INLINE void ow_join_rows(ow_band *band, ow_image *x, int x_size, ow_image *out, int out_size) {
  if (!ow_rows_adjoin(*x, x_size) || !ow_rows_adjoin(*out, out_size)) return;
  x->data = ow_image_row(*x, band->begin), out->data = ow_image_row(*out, band->begin);
  x->width = out->width *= band->end - band->begin;
  band->begin = 0, band->end = 1;
}

// Visits the first pixel of each run of a row; the second run starts at `second`. The last overlaps
// the one before it, so that only a row that is shorter than a run has a partial one.
#define OW_FOR_RUNS_FROM(x, row, second)                                                      \
  for (int64_t ow_run_ = ow_run_length(row), ow_last_ = ow_max_i64((row).width - ow_run_, 0), \
               ow_next_ = (second), x = 0, ow_before_ = -1;                                   \
       ow_before_ < ow_last_;                                                                 \
       ow_before_ = x, x = ow_min_i64(ow_next_, ow_last_), ow_next_ += ow_run_)

// No runs overlap but the last two.
#define OW_FOR_RUNS(x, row) OW_FOR_RUNS_FROM(x, row, ow_run_length(row))

// In a long row the first two may overlap as well, so that the rest have aligned addresses.
#define OW_FOR_ALIGNED_RUNS(x, row) OW_FOR_RUNS_FROM(x, row, ow_aligned_run(row))

OW_INLINE int ow_aligned_run(ow_pixels row) {
  const unsigned length = ow_run_length(row), channels = row.planar ? 1 : row.channels;
  const unsigned elements = -(uintptr_t)row.data % OW_PX_BYTES / row.size;
  // 3 * 11 is 1 modulo every length.
  const unsigned pixels = channels == 3   ? elements * 11 % length
                          : channels == 4 ? elements / 4
                                          : elements;
  return pixels && row.width >= 16 * length ? pixels : length;
}

OW_INLINE ow_channels ow_load_interleaved(ow_pixels row, int64_t x, int channels) {
  const char *p = row.data + x * channels * row.size;
  if (row.streams) ow_read_ahead(p, channels * OW_PX_BYTES);
  return ow_deinterleave(p, channels, row.size);
}

// The run that starts at pixel `x`, all of which must be in the row. Absent channels are zero.
OW_INLINE ow_channels ow_load_whole_run(ow_pixels row, int64_t x) {
  if (!row.planar && row.channels == 3) return ow_load_interleaved(row, x, 3);
  if (!row.planar && row.channels == 4) return ow_load_interleaved(row, x, 4);
  const char *p = row.data + x * row.size;
  if (__builtin_expect(row.streams, 0)) {
    for (int c = 0; c < row.channels; c++) ow_read_ahead(p + c * row.plane_pitch, 1);
  }
  ow_channels run = {{ow_px_load(p)}};
  if (row.channels == 1) return run;
  run.of[1] = ow_px_load(p + row.plane_pitch);
  run.of[2] = ow_px_load(p + 2 * row.plane_pitch);
  if (row.channels == 4) run.of[3] = ow_px_load(p + 3 * row.plane_pitch);
  return run;
}

// Planes never stream: with several lines open at once, it is slower than plain stores.
OW_INLINE void ow_store_whole_run(ow_pixels row, int64_t x, ow_channels run) {
  char *p = row.data + x * row.size * (row.planar ? 1 : row.channels);
  const bool streams = row.streams && ow_can_stream_to(p);
  if (row.channels == 1) return ow_px_put(p, run.of[0], streams);
  if (!row.planar && row.channels == 3) return ow_interleave(p, run, 3, row.size, streams);
  if (!row.planar) return ow_interleave(p, run, 4, row.size, streams);
  ow_px_store(p, run.of[0]);
  ow_px_store(p + row.plane_pitch, run.of[1]);
  ow_px_store(p + 2 * row.plane_pitch, run.of[2]);
  if (row.channels == 4) ow_px_store(p + 3 * row.plane_pitch, run.of[3]);
}

// Copies what a row has from pixel `x` on, to or from a whole run that lies the same way.
static __attribute__((noinline, cold, unused)) void ow_copy_partial_run(ow_px *whole, ow_pixels row,
                                                                        int64_t x, bool stores) {
  const int pixel_bytes = row.planar ? row.size : row.size * row.channels;
  for (int c = 0; c < (row.planar ? row.channels : 1); c++) {
    void *part = row.data + c * row.plane_pitch + x * pixel_bytes, *own = whole + c;
    memcpy(stores ? part : own, stores ? own : part, (row.width - x) * pixel_bytes);
  }
}

// Like ow_load_whole_run, but pixels past the end of the row are zero.
OW_INLINE ow_channels ow_load_channels(ow_pixels row, int64_t x) {
  ow_px whole[4];
  if (__builtin_expect(row.width - x < ow_run_length(row), 0)) {
    ow_copy_partial_run(memset(whole, 0, sizeof whole), row, x, false);
    row.data = (char *)whole, row.plane_pitch = OW_PX_BYTES, x = 0;
  }
  return ow_load_whole_run(row, x);
}

// Like ow_store_whole_run, but only as far as the end of the row.
OW_INLINE void ow_store_channels(ow_pixels row, int64_t x, ow_channels run) {
  ow_px whole[4];
  const bool partial = __builtin_expect(row.width - x < ow_run_length(row), 0);
  ow_pixels target = row;
  if (partial)
    target.data = (char *)whole, target.plane_pitch = OW_PX_BYTES, target.streams = false;
  ow_store_whole_run(target, partial ? 0 : x, run);
  if (partial) ow_copy_partial_run(whole, row, x, true);
}

#endif
