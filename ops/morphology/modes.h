// What each mode is made of, for both devices.
#ifndef OPS_MORPHOLOGY_MODES_H_
#define OPS_MORPHOLOGY_MODES_H_

// How far the rectangle reaches on each side of its anchor. Beyond the image there is nothing new.
typedef struct {
  int before, after;
} extent;

static inline extent extent_of(int64_t size, int64_t length) {
  const extent e = {(int)ow_min_i64(size / 2, length - 1),
                    (int)ow_min_i64((size - 1) / 2, length - 1)};
  return e;
}

static inline bool dilates_first(int mode) {
  return mode == MODE_DILATE || mode == MODE_CLOSE || mode == MODE_BLACKHAT;
}

// Whether the other filter follows, on the first one's result.
static inline bool is_chained(int mode) {
  return mode != MODE_ERODE && mode != MODE_DILATE && mode != MODE_GRADIENT;
}

#endif
