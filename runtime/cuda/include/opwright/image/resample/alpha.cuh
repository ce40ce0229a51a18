// The pixels of alpha.h, on CUDA: a pass before those that blend, and one after them.
#ifndef OPWRIGHT_IMAGE_RESAMPLE_ALPHA_CUH_
#define OPWRIGHT_IMAGE_RESAMPLE_ALPHA_CUH_

#include "opwright/image/resample/premultiplied.h"
#include "opwright/image/resample/quads.cuh"

template <class T>
OW_ANYWHERE T premultiplied(T colour, T alpha) {
  if constexpr (std::is_integral_v<T>) return ow_times_alpha(colour, alpha, T(~0u));
  else return colour * alpha;
}

template <class T>
OW_ANYWHERE T unpremultiplied(T colour, T alpha) {
  if constexpr (std::is_integral_v<T>) return ow_over_alpha(colour, alpha, T(~0u));
  else return ow_over_alpha_f32(colour, alpha);
}

template <class T, class Epilogue>
struct AlphaPass {
  ow::Images<const T> x;
  Epilogue epilogue;
  Results<Epilogue> out;
  bool multiplies;

  OW_DEVICE void operator()(ow::Block block) const {
    OW_PASS_STRIDE(index, block, out.pixels()) {
      const ow::Pixel p = out.pixel(index);
      const int last = x.channels - 1;
      const T alpha = x(p, last);
#pragma unroll 1
      for (int c = 0; c < last; c++) {
        const T colour = x(p, c);
        out(p, c) =
            epilogue(multiplies ? premultiplied(colour, alpha) : unpremultiplied(colour, alpha), c);
      }
      out(p, last) = epilogue(alpha, last);
    }
  }
};

// `blend(from, to)` enqueues the passes between premultiplied images of the sizes of `x` and `out`.
template <class T, class Epilogue, class Blend>
void blend_with_alpha(ow::Passes &passes, ow::Images<const T> x, Epilogue epilogue,
                      Results<Epilogue> out, Blend blend) {
  const auto from = ow::Images<T>::scratch(passes, x.count, x.height, x.width, x.channels);
  const auto to = ow::Images<T>::scratch(passes, out.count, out.height, out.width, out.channels);
  passes.run(AlphaPass<T, Unchanged<T>>{x, {}, from, true}, x.pixels());
  blend(from.read_only(), to);
  passes.run(AlphaPass<T, Epilogue>{to.read_only(), epilogue, out, false}, out.pixels());
}

#endif
