// A warp's own shared memory, through which it turns any access into coalesced ones.
#ifndef OPWRIGHT_IMAGE_CHANNELS_STAGING_CUH_
#define OPWRIGHT_IMAGE_CHANNELS_STAGING_CUH_

#include "opwright/cuda/values.cuh"

namespace ow {

constexpr int WARP = 32;
constexpr int STAGED_BYTES = 64;  // for each thread
constexpr int IN_FLIGHT = 4;      // the loads that a thread issues before it waits for one

OW_DEVICE int lane_in_warp() { return threadIdx.x % WARP; }

// For blocks of at most 256 threads. It is aligned to 16.
template <class T = char>
OW_DEVICE T *warp_stage() {
  __shared__ Stored<unsigned, 4> stages[256 / WARP][WARP * STAGED_BYTES / 16];
  return reinterpret_cast<T *>(stages[threadIdx.x / WARP]);
}

// The warp copies `bytes` at any alignment, in whole words but for a few bytes at each end.
OW_DEVICE void warp_copy(void *destination, const void *origin, int bytes) {
  const int lane = lane_in_warp();
  char *to = static_cast<char *>(destination);
  const char *from = static_cast<const char *>(origin);
  // A word is made of two aligned ones. The margins keep both within the source.
  const int head = min(int(-reinterpret_cast<uintptr_t>(to) % 4 + 4), bytes);
  const int words = max(bytes - head - 4, 0) / 4, tail = head + 4 * words;
  const int skew = reinterpret_cast<uintptr_t>(from + head) % 4;
  const unsigned *source = reinterpret_cast<const unsigned *>(from + head - skew);
  unsigned *target = reinterpret_cast<unsigned *>(to + head);
  const int edge = lane < head ? lane : tail + lane - head;
  const char at_edge = edge < bytes ? from[edge] : 0;
#pragma unroll 1
  for (int first = lane; first < words; first += IN_FLIGHT * WARP) {
    const auto loaded = make_pack<unsigned, IN_FLIGHT>([&](int k) {
      const int at = first + k * WARP;
      return at < words ? __funnelshift_r(source[at], source[at + 1], 8 * skew) : 0;
    });
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++) {
      if (first + k * WARP < words) target[first + k * WARP] = loaded.lane[k];
    }
  }
  if (edge < bytes) to[edge] = at_edge;
}

// The warp copies `count` elements, which are a step apart on each side.
template <class T>
OW_DEVICE void warp_copy_strided(T *to, int64_t to_step, const T *from, int64_t from_step,
                                 int count) {
  const int lane = lane_in_warp();
  to += lane * to_step, from += lane * from_step;
#pragma unroll 1
  for (int left = count - lane; left > 0; left -= IN_FLIGHT * WARP) {
    T loaded[IN_FLIGHT];
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++, from += WARP * from_step)
      loaded[k] = k * WARP < left ? *from : T(0);
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++, to += WARP * to_step) {
      if (k * WARP < left) *to = loaded[k];
    }
  }
}

}  // namespace ow

#endif
