template <class T>
__global__ void scale_kernel(sizes size, const float *centred, double gain, const T *bias,
                             float *y) {
  OW_GRID_STRIDE(i, size.B * size.N)
  y[i] = centred[i] * gain + (bias ? ow::widen(bias[i % size.N]) : 0);
}

template <class T>
void module_3(ow::Stream &stream, sizes size, const float *centred, double gain, const T *bias,
              float *y) {
  stream.launch(scale_kernel<T>, ow::Grid{1, 32}, size, centred, gain, bias, y);
}
