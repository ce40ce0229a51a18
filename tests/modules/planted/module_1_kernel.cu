template <class T>
__global__ void sum_kernel(sizes size, const T *x, double *total) {
  OW_GRID_STRIDE(row, size.B) {
    for (int64_t i = 0; i < size.N; i++) total[row] += ow::widen(x[row * size.N + i]);
  }
}

template <class T>
void module_1(ow::Stream &stream, sizes size, const T *x, double *total) {
  stream.launch(sum_kernel<T>, ow::Grid{1, 32}, size, x, total);
}
