#include "tests/widened/pick.cuh"

template <class T>
void enqueue(ow::Stream &stream, const ow_tensor *x, const ow_tensor *out, int64_t *count) {
  pick_positive(stream, static_cast<const T *>(x->data), ow_numel(x),
                static_cast<int64_t *>(out->data), count);
}
