template <class T>
__global__ void centre_kernel(sizes size, const T *x, const float *total, float *centred) {
  OW_GRID_STRIDE(i, size.B * size.N) centred[i] = ow::widen(x[i]) - total[i / size.N] / size.N;
}

template <class T>
void module_2(ow::Stream &stream, sizes size, const T *x, const float *total, float *centred) {
  stream.launch(centre_kernel<T>, ow::Grid{1, 32}, size, x, total, centred);
}
