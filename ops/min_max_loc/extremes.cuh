// The least and the greatest value of each channel, with their places. NaN is passed over.
#ifndef OPS_MIN_MAX_LOC_EXTREMES_CUH_
#define OPS_MIN_MAX_LOC_EXTREMES_CUH_

#include "ops/histogram/parts.cuh"
#include "opwright/image/order.cuh"

enum { MINIMUM, MAXIMUM, EXTREMES };

// The largest bid wins. Its high half is the value's key, inverted for the minimum, and its low
// half the pixel's number, inverted so that the first of equals wins. No pixel bids zero.
using Bid = unsigned long long;

OW_DEVICE unsigned pixel_of_bid(Bid bid) { return bid ? ~unsigned(bid) : 0; }
OW_DEVICE unsigned key_of_bid(Bid bid, int which) {
  return which == MINIMUM ? ~unsigned(bid >> 32) : unsigned(bid >> 32);
}

template <class T>
struct FindExtremes {
  static constexpr int BLOCKS = 2;
  ImageParts<T> parts;
  ow::Tables<int64_t> totals;  // [C, EXTREMES], of bids

  OW_DEVICE void operator()(ow::Block block) const {
    const auto larger = [](Bid a, Bid b) { return a > b ? a : b; };
    OW_BLOCK_STRIDE(part, block, parts.count()) {
      Bid best[4][EXTREMES] = {};
      parts.for_each_run(part, [&](const Pixels<T> &run, int64_t first, int count) {
#pragma unroll
        for (int c = 0; c < 4; c++) {
          if (c >= parts.x.channels) continue;
#pragma unroll
          for (int k = 0; k < parts.N; k++) {
            const T value = run.of[c][k] + T(0);  // the sum makes -0 into +0
            if (k >= count || value != value) continue;
            const unsigned key = ow::keys_of<T>(ow::bits_of(value)), place = ~unsigned(first + k);
            best[c][MINIMUM] = larger(best[c][MINIMUM], Bid(~key) << 32 | place);
            best[c][MAXIMUM] = larger(best[c][MAXIMUM], Bid(key) << 32 | place);
          }
        }
      });
#pragma unroll
      for (int k = 0; k < 4 * EXTREMES; k++) {
        const int c = k / EXTREMES, which = k % EXTREMES;
        if (c >= parts.x.channels) continue;
        const Bid bid = ow::warp_reduce(best[c][which], larger);
        if (!ow::lane_in_warp()) atomicMax(as_atomic(totals(part / parts.each, c, which)), bid);
      }
    }
  }
};

template <class T>
ow::Tables<int64_t> find_extremes(ow::Passes &passes, ow::Images<const T> x) {
  return measure<FindExtremes<T>>(passes, x,
                                  new_tables<int64_t>(passes, x.count, x.channels, EXTREMES));
}

#endif
