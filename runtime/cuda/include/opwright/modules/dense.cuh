// Between a call's strided tensors and the row-major arrays that modules take.
#ifndef OPWRIGHT_MODULES_DENSE_CUH_
#define OPWRIGHT_MODULES_DENSE_CUH_

#include "opwright/cuda/custom.cuh"
#include "opwright/infer.h"

namespace ow {

template <class To, class From>
OW_DEVICE To converted(From x) {
  if constexpr (std::is_same_v<To, From>) return x;
  else return narrow<To>(real<To>(widen(x)));
}

template <class To, class From>
__global__ void convert_kernel(To *to, const From *from, int64_t count) {
  OW_GRID_STRIDE(i, count) to[i] = converted<To>(from[i]);
}

template <class To, class From>
__global__ void gather_kernel(To *to, const __grid_constant__ ow_tensor from, int64_t count) {
  OW_GRID_STRIDE(i, count) to[i] = converted<To>(*element<From>(from, i));
}

template <class T>
__global__ void scatter_kernel(const __grid_constant__ ow_tensor to, const T *from, int64_t count) {
  OW_GRID_STRIDE(i, count) * element<T>(to, i) = from[i];
}

template <class T>
__global__ void fill_kernel(T *to, T value, int64_t count) {
  OW_GRID_STRIDE(i, count) to[i] = value;
}

template <class To, class From>
void convert(Stream &stream, To *to, const From *from, int64_t count) {
  if (count) stream.launch(convert_kernel<To, From>, grid_for(count), to, from, count);
}

// The elements of `t`, which are of type From: where they lie, or a copy. Null for no tensor.
template <class To, class From = To>
const To *dense(Stream &stream, const ow_tensor *t) {
  if (!t) return nullptr;
  if (std::is_same_v<To, From> && ow_is_contiguous(t)) return static_cast<const To *>(t->data);
  const int64_t count = ow_numel(t);
  To *copy = stream.scratch<To>(count);
  if (count) stream.launch(gather_kernel<To, From>, grid_for(count), copy, *t, count);
  return copy;
}

// Room for a result, which is the result itself if that is row-major. `deliver` ends its use.
template <class T>
T *room_for(Stream &stream, const ow_tensor *t) {
  return ow_is_contiguous(t) ? static_cast<T *>(t->data) : stream.scratch<T>(ow_numel(t));
}

template <class T>
void deliver(Stream &stream, const ow_tensor *t, const T *room) {
  const int64_t count = ow_numel(t);
  if (room != t->data && count) stream.launch(scatter_kernel<T>, grid_for(count), *t, room, count);
}

// ow_checked, which throws in place of raising, so that the stream's memory is freed.
inline int64_t checked(char operation, int64_t a, int64_t b) {
  int64_t values[] = {operation, a, b};
  const auto body = [](void *context) {
    int64_t *own = static_cast<int64_t *>(context);
    own[0] = ow_checked(char(own[0]), own[1], own[2]);
  };
  if (ow_protect(body, values)) throw cudaErrorInvalidValue;
  return values[0];
}

}  // namespace ow

#endif
