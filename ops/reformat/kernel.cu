// The pixels stay the same. Only the way that they lie may differ between `x` and `out`.
#include "opwright/image/channels.cuh"

struct Keep {
  template <class Run>
  OW_DEVICE Run operator()(const Run &run) const {
    return run;
  }
};

template <class T>
void enqueue(ow::Passes &passes, ow::Images<const T> x, ow::Images<T> out) {
  constexpr int N = ow::pack_size<T>;
  if (x.channels == 1) ow::map_runs<1, 2 * N>(passes, x, out, Keep());
  else if (x.channels == 3) ow::map_runs<3, N>(passes, x, out, Keep());
  else ow::map_runs<4, N>(passes, x, out, Keep());
}
