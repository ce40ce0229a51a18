// Each thread reads the entries of its run from global memory, where the caches keep the table.
#include "ops/pointwise/lanes.cuh"

template <class T>
struct LookUp {
  static constexpr int BLOCKS = 2, N = ow::pack_size<T>;
  ow::Images<const uint8_t> x;
  ow::Tables<const T> table;
  ow::Images<T> out;

  OW_DEVICE void operator()(ow::Span span) const {
    const auto run = load_channels<N>(x, span);
    ow::Run<T, 4, N> result = {};
#pragma unroll
    for (int c = 0; c < 4; c++) {
      if (c >= x.channels) continue;
      const T *entries = &table(span.first.n, table.rows > 1 ? c : 0);
      result.of[c] =
          ow::Packed<T, N>::of([&](int k) { return entries[run.of[c][k] * table.column_step]; });
    }
    store_channels(out, span, result);
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const uint8_t> x, ow::Tables<const T> table,
             ow::Images<T> out) {
  ow::join_rows_of_each(x, out);
  ow::for_each_span<LookUp<T>::N>(passes, out.count, out.height, out.width,
                                  LookUp<T>{x, table, out});
}
