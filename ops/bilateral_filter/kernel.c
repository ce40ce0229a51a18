// A weighted mean over a disc. Each channel's rows go round a ring of lines of floats, so a tap is
// one load for each channel. A polynomial gives the weights, where a table would need a gather.
//
//   weights.h   the disc, and the constants of a weight
#include "opwright/kernel.h"

#include "ops/stencil/bytes.h"
#include "ops/stencil/lines.h"
#include "opwright/image/channels.h"
#include "weights.h"

typedef struct {
  int down, across;
  float exponent;  // the part that the distance gives
} tap;

typedef struct {
  falloff falloff;
  int count;
  tap taps[];
} disc;

// A slot of the ring has the lines of the image's channels, and then those of a separate guide.
typedef struct {
  const disc *disc;
  void *const *slots;  // from that of the result's row, in both directions
  int64_t plane;       // the floats from one line of a slot to the next
  ow_pixels means;     // the result's row, as planes with slack
} row_job;

// A weight takes many dependent steps, so as many vectors as the registers allow take each
// together.
OW_KERNEL int vectors_for(int channels) { return (BYTES == 64 ? 2 : 1) * (channels == 1 ? 2 : 1); }
#define EACH(v) OW_UNROLLED(v, vectors)

OW_KERNEL void raise_two(ow_vf32 exponents[], int vectors) {
  const float series[] = POWER_SERIES;
  ow_vf32 whole[4], powers[4];
  EACH(v) exponents[v] = ow_greater_f32(exponents[v], ow_splat_f32(LEAST_EXPONENT));
  EACH(v) whole[v] = exponents[v] + TO_INTEGER, powers[v] = ow_splat_f32(series[0]);
  EACH(v) exponents[v] -= whole[v] - TO_INTEGER;
  OW_UNROLLED(k, POWER_TERMS - 1) {
    EACH(v) powers[v] = ow_fma_f32(powers[v], exponents[v], ow_splat_f32(series[k + 1]));
  }
  EACH(v) exponents[v] = (ow_vf32)((ow_vu32)powers[v] + ((ow_vu32)whole[v] << 23));
}

// Some vectors of each channel's means, from pixel `at` on.
OW_KERNEL void average(ow_vf32 means[][4], int part, const row_job *job, int64_t at, int channels,
                       int first_guide) {
  const int64_t plane = job->plane;
  const int vectors = vectors_for(channels);
  at += job->disc->falloff.radius;
#define LINE(from, c, v) ow_load_f32((from) + (c) * plane + (v) * FLOATS, FLOATS)
  const float *centre = (float *)job->slots[0] + at;
  const ow_vf32 colour = ow_splat_f32(job->disc->falloff.colour);
  ow_vf32 totals[4], sums[3][4];
  EACH(v) {
    totals[v] = ow_splat_f32(1);
    OW_UNROLLED(c, channels) sums[c][v] = LINE(centre, c, v);
  }
  for (const tap *t = job->disc->taps; t < job->disc->taps + job->disc->count; t++) {
    const float *neighbour = (float *)job->slots[t->down] + at + t->across;
    ow_vf32 weights[4];
    OW_UNROLLED(c, channels) {
      EACH(v) {
        const ow_vf32 step = LINE(neighbour, first_guide + c, v) - LINE(centre, first_guide + c, v);
        if (channels == 1) weights[v] = step;
        else weights[v] = c ? weights[v] + ow_abs_f32(step) : ow_abs_f32(step);
      }
    }
    EACH(v) weights[v] = ow_fma_f32(weights[v] * weights[v], colour, ow_splat_f32(t->exponent));
    raise_two(weights, vectors);
    EACH(v) {
      totals[v] += weights[v];
      OW_UNROLLED(c, channels)
      sums[c][v] = ow_fma_f32(LINE(neighbour, c, v), weights[v], sums[c][v]);
    }
  }
  EACH(v) {
    const ow_vf32 scale = 1 / totals[v];
    OW_UNROLLED(c, channels) means[c][part + v] = sums[c][v] * scale;
  }
}

OW_KERNEL void filter_row(const row_job *job, int channels, int first_guide) {
  ow_vf32 means[3][4] = {0};
  for (int64_t at = 0; at < job->means.width; at += BYTES) {
    const int parts = ow_min_i64(ow_ceil_div(job->means.width - at, FLOATS), 4);
    for (int part = 0; part < parts; part += vectors_for(channels))
      average(means, part, job, at + part * FLOATS, channels, first_guide);
    OW_UNROLLED(c, channels) {
      store_vector(job->means.data + c * job->means.plane_pitch + at, narrow_floats(means[c]));
    }
  }
}

static void copy_pixels(ow_pixels to, ow_pixels from) {
  to.size = from.size = 1, to.streams = from.streams = false;
  if (to.channels == 1) {
    memcpy(to.data, from.data, to.width);
  } else {
    to.channels = from.channels = 3;
    OW_FOR_RUNS(at, to) ow_store_channels(to, at, ow_load_channels(from, at));
  }
}

// `bytes` has a line for each channel, whose margins are zero unless the stretch fills them.
static void read_row(float *to, int64_t plane, ow_image image, int64_t y, ow_border border,
                     ow_stretch s, uint8_t *bytes) {
  const int source = ow_border_index(y, image.height, border);
  if (source < 0) {
    memset(to, 0, image.channels * plane * sizeof *to);
    return;
  }
  const ow_pixels planes = {(char *)bytes + s.lead, image.width, image.channels, 1, true, plane};
  copy_pixels(planes, ow_pixels_in_row(image, source, 1));
  for (int c = 0; c < image.channels; c++, to += plane, bytes += plane) {
    ow_fill_margins(bytes, bytes + s.lead, s, 1);
    widen_line(to, bytes, plane);
  }
}

OW_KERNEL const void *prepare(ow_image x, int64_t ksize, double sigma_color, double sigma_space,
                              ow_image guide, int border, ow_image out) {
  const falloff f = falloff_of(ksize, sigma_color, sigma_space);
  disc *d = ow_scratch_bytes(1, sizeof *d + (2 * f.radius + 1) * (2 * f.radius + 1) * sizeof(tap));
  *d = (disc){f};
  for (int down = -f.radius; down <= f.radius; down++) {
    for (int across = -f.radius; across <= f.radius; across++) {
      const int squared = down * down + across * across;
      if (is_neighbour(squared, f.radius))
        d->taps[d->count++] = (tap){down, across, squared * f.space};
    }
  }
  return d;
}

OW_KERNEL void kernel(ow_band band, ow_image x, int64_t ksize, double sigma_color,
                      double sigma_space, ow_image guide, int border, ow_image out) {
  const disc *d = band.plan;
  const int radius = d->falloff.radius;
  const int64_t plane = ow_odd_pitch(x.width + 2 * radius + BYTES);
  const int64_t steps = band.end - band.begin + 2 * radius;
  const ow_image one_channel = {.width = x.width, .channels = 1};
  const ow_stretch s = stretch_with_border(one_channel, -radius, x.width + radius, border);
  void **ring =
      ow_ring(steps, 2 * radius + 1, (x.channels + guide.channels) * plane * sizeof(float));
  uint8_t *bytes = zero_line(3 * plane);
  row_job job = {d, NULL, plane, {ow_scratch_line(3 * plane), x.width, x.channels, 1, true, plane}};
  for (int64_t step = 0; step < steps; step++) {
    const int64_t entering = band.begin - radius + step, y = entering - radius;
    float *lines = ring[step];
    read_row(lines, plane, x, entering, border, s, bytes);
    if (guide.channels)
      read_row(lines + x.channels * plane, plane, guide, entering, border, s, bytes);
    if (y < band.begin) continue;
    job.slots = ring + step - radius;
    if (x.channels == 1 && guide.channels) filter_row(&job, 1, 1);
    else if (x.channels == 1) filter_row(&job, 1, 0);
    else if (guide.channels) filter_row(&job, 3, 3);
    else filter_row(&job, 3, 0);
    copy_pixels(ow_pixels_in_row(out, y, 1), job.means);
  }
}
