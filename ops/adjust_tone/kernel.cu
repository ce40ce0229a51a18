// One pass measures what the mode needs, a block makes the table of each channel with a thread for
// each level, and a last pass looks the pixels up.
#include "curves.h"
#include "ops/histogram/counting.cuh"
#include "ops/min_max_loc/extremes.cuh"

struct SumGrey {
  static constexpr int BLOCKS = 2;
  ImageParts<uint8_t> parts;
  ow::Tables<int64_t> totals;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_BLOCK_STRIDE(part, block, parts.count()) {
      int sum = 0;
      parts.for_each_run(part, [&](Pixels<uint8_t> run, int64_t, int count) {
        if (parts.x.channels == 1) run.of[1] = run.of[2] = run.of[0];
#pragma unroll
        for (int k = 0; k < parts.N; k++) {
          const int weighted = RED * run.of[0][k] + GREEN * run.of[1][k] + BLUE * run.of[2][k];
          if (k < count) sum += (weighted + 0x8000) >> 16;
        }
      });
      sum = ow::warp_reduce(sum, ow::Sum{});
      if (!ow::lane_in_warp()) atomicAdd(as_atomic(totals(part / parts.each)), sum);
    }
  }
};

struct MakeTables {
  ow::Tables<int64_t> measured;
  ow::Tables<uint8_t> tables;
  int pixels, mode;
  float factor;

  OW_DEVICE int equalized(int level, int count) const {
    __shared__ int darkest, brightest;
    const int darker = running_sum(count).before;
    if (count && !darker) darkest = count;
    if (count && darker + count == pixels) brightest = count;
    __syncthreads();
    if (mode == MODE_EQUALIZE_OPENCV)
      return darkest < pixels ? equalized_by_opencv(darker + count, pixels, darkest) : level;
    const int step = pillow_step(pixels, brightest);
    return step ? equalized_by_pillow(darker, step) : level;
  }

  OW_DEVICE int entry(int64_t image, int c, int level) const {
    if (c == ALPHA) return level;
    if (mode == MODE_CONTRAST)
      return with_contrast(level, rounded_mean(measured(image), pixels), factor);
    if (mode != MODE_AUTOCONTRAST) return equalized(level, measured(image, c, level));
    const int low = key_of_bid(measured(image, c, MINIMUM), MINIMUM);
    const int high = key_of_bid(measured(image, c, MAXIMUM), MAXIMUM);
    return high > low ? stretched(level, low, high) : level;
  }

  OW_DEVICE void operator()(ow::Block block) const {
    OW_BLOCK_STRIDE(plane, block, tables.count * tables.rows) {
      int64_t image = plane;
      const int c = ow::take_digit(image, tables.rows);
      tables(image, c, threadIdx.x) = entry(image, c, threadIdx.x);
    }
  }
};

struct LookUp {
  ow::Tables<uint8_t> tables;

  OW_DEVICE auto operator()(int64_t image, int c) const {
    return [table = &tables(image, c)](int level) { return __ldg(table + level); };
  }
};

static ow::Tables<int64_t> measure_for(int mode, ow::Passes &passes, ow::Images<const uint8_t> x) {
  if (mode == MODE_AUTOCONTRAST) return find_extremes(passes, x);
  if (mode == MODE_CONTRAST)
    return measure<SumGrey>(passes, x, new_tables<int64_t>(passes, x.count, 1, 1));
  return measure<CountLevels>(passes, x, new_tables<int64_t>(passes, x.count, x.channels, LEVELS));
}

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, int mode, double factor,
             ow::Images<T> out) {
  const auto measured = measure_for(mode, passes, x);
  const auto tables = new_tables<uint8_t>(passes, x.count, x.channels, LEVELS);
  passes.run_blocks(MakeTables{measured, tables, int(x.height * x.width), mode, float(factor)},
                    x.count * x.channels);
  MapLevels<LookUp>{x, out, {tables}}.run(passes);
}
