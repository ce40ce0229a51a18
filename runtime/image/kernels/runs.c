#include "runs.h"

#include "opwright/image/channels.h"

OW_INLINE ow_px backwards(ow_px v, uint8_t size) {
  return __builtin_shuffle(v, ow_px_byte_numbers() ^ (uint8_t)(OW_PX_BYTES - size));
}

// The channel counts are constants.
OW_INLINE void copy_rows(ow_run_copy copy, int size, int read, int kept) {
  copy.from.channels = read, copy.to.channels = kept;
  for (int64_t y = 0; y < copy.to.height; y++) {
    const ow_pixels to = ow_pixels_in_row(copy.to, y, size),
                    from = ow_pixels_in_row(copy.from, y, size);
    OW_FOR_ALIGNED_RUNS(at, to) {
      const int64_t source = copy.mirrored ? to.width - ow_run_length(to) - at : at;
      const ow_channels given = ow_load_whole_run(from, source);
      ow_channels run = given;
      if (copy.swapped) {
        OW_UNROLLED(c, kept) run.of[c] = given.of[kept - 1 - c];
      }
      if (copy.mirrored) {
        OW_UNROLLED(c, kept) run.of[c] = backwards(run.of[c], size);
      }
      ow_store_whole_run(to, at, run);
    }
  }
}

OW_INLINE void copy_sized(const ow_run_copy *copy, int read, int kept) {
  if (copy->size == 1) copy_rows(*copy, 1, read, kept);
  else if (copy->size == 2) copy_rows(*copy, 2, read, kept);
  else copy_rows(*copy, 4, read, kept);
}

// The channels that it drops lie between elements of the view, so they are there to be read. The
// tests poison such gaps all the same, and only their unmapped pages watch over this function.
static __attribute__((noinline, no_sanitize_address)) void copy_some(const ow_run_copy *copy) {
  if (copy->to.channels == 3) copy_sized(copy, 4, 3);
  else if (copy->from.channels == 3) copy_sized(copy, 3, 1);
  else copy_sized(copy, 4, 1);
}

void OW_PASTE(ow_copy_runs_, OW_ISA)(const ow_run_copy *copy) {
  if (copy->from.channels > copy->to.channels) copy_some(copy);
  else if (copy->to.channels == 1) copy_sized(copy, 1, 1);
  else if (copy->to.channels == 3) copy_sized(copy, 3, 3);
  else copy_sized(copy, 4, 4);
}
