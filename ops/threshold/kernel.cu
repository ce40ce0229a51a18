// Unless the level is given, the channels are counted, and a warp chooses the level of each.
#include "levels.h"
#include "ops/histogram/counting.cuh"

struct Choose {
  static constexpr int THREADS = ow::WARP;
  ow::Tables<int64_t> counts;
  ow::Tables<int> levels;
  int method;

  OW_DEVICE void operator()(ow::Block block) const {
    __shared__ uint32_t own[LEVELS];
    OW_BLOCK_STRIDE(plane, block, counts.count * counts.rows) {
      int64_t image = plane;
      const int c = ow::take_digit(image, counts.rows);
      for (int v = threadIdx.x; v < LEVELS; v += THREADS) own[v] = counts(image, c, v);
      __syncthreads();
      if (threadIdx.x == 0) levels(image, c) = chosen_level(own, method);
      __syncthreads();
    }
  }
};

struct Compare {
  ow::Tables<int> levels;  // without data, if `level` holds for all
  int level, mode, value;

  OW_DEVICE auto operator()(int64_t image, int c) const {
    return [own = rule_of(mode, levels.data ? levels(image, c) : level, value)](int v) {
      return v > own.level ? (v & own.above.keep) | own.above.fill
                           : (v & own.rest.keep) | own.rest.fill;
    };
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, int64_t level, int mode, int64_t value,
             int method, ow::Images<T> out) {
  Compare compare = {{}, int(level), mode, int(value)};
  if (method != METHOD_FIXED) {
    const auto counts = new_tables<int64_t>(passes, x.count, x.channels, LEVELS);
    measure<CountLevels>(passes, x, counts);
    compare.levels = new_tables<int>(passes, x.count, x.channels, 1);
    passes.run_blocks(Choose{counts, compare.levels, method}, x.count * x.channels);
  }
  MapLevels<Compare>{x, out, compare}.run(passes);
}
