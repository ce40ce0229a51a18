// Moves transforms between tensors and blocks, where they are columns. No include guards.

OW_FFT_FUNCTION void F(ow_fft_copy)(REAL *to, int64_t to_pitch, const REAL *from,
                                    int64_t from_pitch, int64_t rows, int width) {
  if (width == to_pitch && width == from_pitch) {
    memcpy(to, from, rows * width * sizeof *to);
  } else if (width == 1) {
    for (int64_t r = 0; r < rows; r++) to[r * to_pitch] = from[r * from_pitch];
  } else {
    for (int64_t r = 0; r < rows; r++, to += to_pitch, from += from_pitch) {
      OW_EACH_VECTOR(at, n, LANES, 0, width, F(ow_store)(to + at, n, F(ow_load)(from + at, n)););
    }
  }
}

// Of from[rows][columns].
OW_FFT_FUNCTION void F(ow_fft_transpose)(REAL *to, const REAL *from, int64_t rows,
                                         int64_t columns) {
  for (int64_t r = 0; r < rows; r += LANES) {
    for (int64_t c = 0; c < columns; c += LANES) {
      const REAL *const source = from + r * columns + c;
      REAL *const target = to + c * rows + r;
#ifndef __clang__
      if (r + LANES <= rows && c + LANES <= columns) {
        VEC tile[LANES];
        OW_UNROLLED(k, LANES) tile[k] = F(ow_load)(source + k * columns, LANES);
        ow_transpose(tile);
        OW_UNROLLED(k, LANES) F(ow_store)(target + k * rows, LANES, tile[k]);
        continue;
      }
#endif
      const int height = ow_min_i64(rows - r, LANES), width = ow_min_i64(columns - c, LANES);
      for (int i = 0; i < height; i++) {
        for (int j = 0; j < width; j++) target[j * rows + i] = source[i * columns + j];
      }
    }
  }
}

// In the tensor, a transform's points are `pitch` apart. If that is 1, the transforms follow each
// other, and otherwise they lie side by side.
OW_INLINE void F(ow_fft_read)(REAL *block, const REAL *x, int64_t pitch, int64_t points,
                              int width) {
  if (pitch == 1 && width > 1) F(ow_fft_transpose)(block, x, width, points);
  else F(ow_fft_copy)(block, width, x, pitch, points, width);
}

OW_INLINE void F(ow_fft_write)(REAL *y, const REAL *block, int64_t pitch, int64_t points,
                               int width) {
  if (pitch == 1 && width > 1) F(ow_fft_transpose)(y, block, points, width);
  else F(ow_fft_copy)(y, pitch, block, width, points, width);
}
