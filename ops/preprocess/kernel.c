// Resize, centre crop and normalisation, fused: only the pixels that the crop keeps are resampled,
// and each row is normalised into the result's planes while it is in the cache.
//
//   geometry.h            the resize, and the part of it that is kept
//   resample/resample.h   the resampling, as in `resize`
//   normalise.h           one channel of a row, as (x / max_value - mean) / std
#include "geometry.h"
#include "normalise.h"
#include "opwright/image/resample/resample.h"

// Where the resized rows of an interleaved image, or of one plane, go.
typedef struct {
  ow_image out;
  int64_t top;  // the band's first row
  int first_channel, channels;
  channel_reader readers[4];
  float max_value;
  ow_floats mean, std;
} destination;

static void normalise_row(const void *context, int64_t y, char *row) {
  const destination *d = context;
  const ow_image out = d->out;
  for (int k = 0; k < d->channels; k++) {
    const int c = d->first_channel + k;
    float *to =
        out.planar ? ow_plane_row(out, c, d->top + y) : (float *)ow_image_row(out, d->top + y) + c;
    normalise_channel(to, out.planar ? 1 : out.channels, row, &d->readers[k], out.width,
                      d->max_value, ow_for_channel(d->mean, c), ow_for_channel(d->std, c));
  }
}

// The channels that are resized together.
OW_KERNEL int channels_of(ow_image x) { return x.planar ? 1 : x.channels; }

OW_KERNEL const void *prepare(ow_image x, ow_ints resize, ow_ints crop, ow_floats mean,
                              ow_floats std, int interpolation, int order,
                              const ow_value *max_value, const ow_value *alpha, int crop_rounding,
                              ow_image out) {
  const ow_resize r = cropped_resize(x.height, x.width, resize, crop, interpolation, order,
                                     ow_has_alpha(alpha), crop_rounding);
  return ow_plan_resampling(r, channels_of(x));
}

OW_KERNEL void kernel(ow_band band, ow_image x, ow_ints resize, ow_ints crop, ow_floats mean,
                      ow_floats std, int interpolation, int order, const ow_value *max_value,
                      const ow_value *alpha, int crop_rounding, ow_image out) {
  ow_image part = x;
  part.channels = channels_of(x);
  destination d = {
      out,          band.begin, .channels = part.channels, .max_value = max_value_of(max_value),
      .mean = mean, .std = std};
  for (int k = 0; k < part.channels; k++) d.readers[k] = reader_of(k, part.channels);
  const int64_t bytes = ow_round_up(out.width, PIXELS) * ow_pixel_bytes(part) + OVERREAD;
  const ow_sink sink = {ring_of_rows(band.end - band.begin, STRIP, bytes), normalise_row, &d};
  for (; d.first_channel < x.channels; d.first_channel += part.channels) {
    part.data = ow_plane_row(x, d.first_channel, 0);
    ow_resample(band, part, sink);
  }
}
