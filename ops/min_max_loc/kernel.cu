// Each pixel bids for the extremes with its value and its place, and the winners are looked up.
#include "ops/min_max_loc/extremes.cuh"

template <class T>
struct Report {
  ow::Images<const T> x;
  ow::Tables<int64_t> bids, places;
  ow::Tables<T> values;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, x.count * x.channels * EXTREMES) {
      int64_t image = index;
      const int which = ow::take_digit(image, EXTREMES), c = ow::take_digit(image, x.channels);
      int64_t row = pixel_of_bid(bids(image, c, which));
      const int64_t column = ow::take_digit(row, x.width);
      values(image, c, which) = x({image, row, column}, c);
      places(image, c, 2 * which) = row, places(image, c, 2 * which + 1) = column;
    }
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow::Tables<T> values,
             ow::Tables<int64_t> places) {
  passes.run(Report<T>{x, find_extremes(passes, x), places, values},
             x.count * x.channels * EXTREMES);
}
