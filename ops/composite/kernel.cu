#include "blend.h"
#include "opwright/image/channels.cuh"

constexpr int N = 16;  // a thread's pixels

template <int C>
struct Blend {
  static constexpr int BLOCKS = 2;
  ow::Images<const uint8_t> front, back, mask;
  ow::Images<uint8_t> out;

  OW_DEVICE void operator()(ow::Span span) const {
    const auto weights = ow::load_run<1, N>(mask, span).of[0];
    const auto under = ow::load_run<C, N>(back, span);
    auto run = ow::load_run<C, N>(front, span);
#pragma unroll
    for (int c = 0; c < C; c++) {
      run.of[c] = ow::Packed<uint8_t, N>::of([&](int k) {
        const int a = run.of[c][k], b = under.of[c][k], weight = weights[k];
        return BLENDED(a, b, weight) >> 8;
      });
    }
    ow::store_run(out, span, run);
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> front, ow::Images<const T> back,
             ow::Images<const T> mask, ow::Images<T> out) {
  ow::join_rows(front, back, mask, out);
  const auto run = [&](auto blend) {
    ow::for_each_span<N>(passes, out.count, out.height, out.width, blend);
  };
  if (out.channels == 1) run(Blend<1>{front, back, mask, out});
  else if (out.channels == 3) run(Blend<3>{front, back, mask, out});
  else run(Blend<4>{front, back, mask, out});
}
