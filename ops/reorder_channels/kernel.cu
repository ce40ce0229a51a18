// A thread holds a pack of each channel, and stores those that the sources name.
#include "ops/pointwise/lanes.cuh"
#include "opwright/image/constant.h"

template <class T>
struct Reorder {
  static constexpr int BLOCKS = 2, N = ow::pack_size<T>;
  ow::Images<const T> x;
  ow::Images<T> out;
  T value;
  int sources[4];

  OW_DEVICE void operator()(ow::Span span) const {
    const auto run = load_channels<N>(x, span);
    ow::Run<T, 4, N> result;
    UNROLLED(c, 4) {
      result.of[c] = ow::Packed<T, N>::of([&](int) { return value; });
      // Indexing by the source would move the run from registers to local memory.
      UNROLLED(source, 4) {
        if (source == sources[c]) result.of[c] = run.of[source];
      }
    }
    store_channels(out, span, result);
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow_ints sources, double value,
             ow::Images<T> out) {
  ow::join_rows(x, out);
  Reorder<T> reorder = {x, out, T(ow_constant_of({&value, 1}, 0, sizeof(T)))};
  std::copy_n(sources.items, sources.count, reorder.sources);
  ow::for_each_span<Reorder<T>::N>(passes, out.count, out.height, out.width, reorder);
}
