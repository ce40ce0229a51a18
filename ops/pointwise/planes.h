// Gives a CPU kernel its band in pieces whose channels lie in planes, whatever the images' layouts.
// An interleaved image is split or merged a piece at a time, in the first-level cache. So a kernel
// has one loop for all layouts, at the full width of the ISA, and that loop has no tail.
#ifndef OPS_POINTWISE_PLANES_H_
#define OPS_POINTWISE_PLANES_H_

#include "opwright/image/channels.h"

enum { BLOCK = 64 };  // pixels

// Pieces may overlap, so the result must not share memory with the input.
typedef struct {
  const void *from[4];
  void *to[4];
  int inputs, outputs;  // channels
  int64_t first;        // the first pixel's row-major index in the image
  int64_t count;        // a multiple of BLOCK
  bool is_rgb;  // from[0] is three interleaved channels, and so is to[0] unless there is one output
} piece;

typedef void piece_function(const piece *p, const void *context);

// The bytes of each plane of a stage. The gap keeps planes from lying 4 KiB apart.
enum { STAGE_BYTES = 2048, STAGE_PITCH = STAGE_BYTES + 64 };

OW_INLINE bool is_interleaved(ow_pixels row) { return row.channels > 1 && !row.planar; }

// For a kernel that treats all channels alike: two interleaved images, as rows of plain elements.
OW_INLINE void ignore_channels(ow_image *x, ow_image *out) {
  if (x->planar || out->planar) return;
  x->width = out->width *= out->channels;
  x->channels = out->channels = 1;
}

OW_INLINE ow_pixels part_of(ow_pixels row, int64_t first, int64_t count) {
  row.data += first * row.size * (is_interleaved(row) ? row.channels : 1);
  row.width = count;
  return row;
}

// The row itself, or planes for it in `stage`.
OW_INLINE ow_pixels planes_for(ow_pixels row, bool is_staged, char *stage) {
  if (is_staged) row.data = stage, row.planar = true, row.plane_pitch = STAGE_PITCH;
  return row;
}

OW_INLINE void move_runs(ow_pixels to, ow_pixels from, int channels, bool splits) {
  to.channels = from.channels = channels;
  to.planar = splits, from.planar = !splits;
  const int pixel_bytes = channels * to.size;
  for (int64_t at = 0; at < to.width; at += ow_run_length(to)) {
    ow_read_ahead((splits ? from.data : to.data) + at * pixel_bytes, channels * OW_PX_BYTES);
    ow_store_whole_run(to, at, ow_load_whole_run(from, at));
  }
}

OW_INLINE void split_or_merge(ow_pixels to, ow_pixels from, bool splits) {
  if (to.channels == 3) move_runs(to, from, 3, splits);
  else move_runs(to, from, 4, splits);
}

// Copies the pixels that both rows have. They lie alike.
OW_OUTLINE void copy_pixels(ow_pixels to, ow_pixels from) {
  const int planes = to.planar ? to.channels : 1;
  for (int c = 0; c < planes; c++) {
    memcpy(to.data + c * to.plane_pitch, from.data + c * from.plane_pitch,
           ow_min_i64(to.width, from.width) * to.size * to.channels / planes);
  }
}

// A row of one block in `room`, which lies as `row` does.
OW_INLINE ow_pixels one_block(float room[4][BLOCK], ow_pixels row) {
  row.data = (char *)room, row.width = BLOCK, row.plane_pitch = sizeof room[0];
  return row;
}

// Where the second piece starts, so that the rest of a long row is stored at aligned addresses.
OW_INLINE int aligned_start(ow_pixels row) {
  if (row.width < 16 * BLOCK) return 0;
  if (is_interleaved(row)) return ow_aligned_run(row) % ow_run_length(row);
  return -(uintptr_t)row.data % OW_VECTOR_BYTES / row.size;
}

// The rows have at least one block. The first and the last piece may overlap their neighbours.
OW_INLINE void map_row(ow_pixels to, ow_pixels from, int64_t first, bool takes_rgb,
                       piece_function *function, const void *context) {
  _Alignas(64) char given[4 * STAGE_PITCH], result[4 * STAGE_PITCH];
  const bool is_rgb =
      takes_rgb && from.channels == 3 && !from.planar && to.channels <= 3 && !to.planar;
  const bool splits = is_interleaved(from) && !is_rgb, merges = is_interleaved(to) && !is_rgb;
  const int staged = ow_max_i64(splits * from.size, merges * to.size);
  const int64_t most = staged ? STAGE_BYTES / staged : to.width, start = aligned_start(to);
  for (int64_t at = 0; at < to.width;) {
    at = ow_min_i64(at, to.width - BLOCK);
    const int64_t count = at < start ? BLOCK : ow_min_i64(to.width - at, most) & -BLOCK;
    const ow_pixels source = part_of(from, at, count), inputs = planes_for(source, splits, given);
    const ow_pixels target = part_of(to, at, count), outputs = planes_for(target, merges, result);
    piece p = {{0}, {0}, from.channels, to.channels, first + at, count, is_rgb};
    for (int c = 0; c < p.inputs; c++) p.from[c] = inputs.data + c * inputs.plane_pitch;
    for (int c = 0; c < p.outputs; c++) p.to[c] = outputs.data + c * outputs.plane_pitch;
    if (splits) split_or_merge(inputs, source, true);
    function(&p, context);
    if (merges) split_or_merge(target, outputs, false);
    at = at < start ? start : at + count;
  }
}

// Calls `function` on pieces that cover the band. The sizes are the elements', and are constants.
// Only if it `takes_rgb` may a piece be `is_rgb`.
OW_INLINE void map_pieces(ow_band band, ow_image x, int x_size, ow_image out, int out_size,
                          bool takes_rgb, piece_function *function, const void *context) {
  int64_t first = band.begin * out.width;
  ow_join_rows(&band, &x, x_size, &out, out_size);
  const bool is_short = out.width < BLOCK;
  float given[4][BLOCK], result[4][BLOCK];
  if (is_short) memset(given, 0, sizeof given);
  for (int64_t y = band.begin; y < band.end; y++, first += out.width) {
    const ow_pixels from = ow_pixels_in_row(x, y, x_size), to = ow_pixels_in_row(out, y, out_size);
    if (is_short) copy_pixels(one_block(given, from), from);
    map_row(is_short ? one_block(result, to) : to, is_short ? one_block(given, from) : from, first,
            takes_rgb, function, context);
    if (is_short) copy_pixels(to, one_block(result, to));
  }
}

OW_INLINE void map_planes(ow_band band, ow_image x, int x_size, ow_image out, int out_size,
                          piece_function *function, const void *context) {
  map_pieces(band, x, x_size, out, out_size, false, function, context);
}

#endif
