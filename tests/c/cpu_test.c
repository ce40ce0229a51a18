// A C program, with no Python, calls the operators through their headers.
#undef NDEBUG
#include <assert.h>
#include <string.h>

#include "add.h"
#include "resize.h"
#include "rms_norm.h"

#define TENSOR(data, code, ndim, ...) \
  (&(DLTensor){                       \
      data, {kDLCPU, 0}, ndim, {code, 8 * sizeof *data, 1}, (int64_t[]){__VA_ARGS__}, NULL, 0})

int main(void) {
  float x[] = {3, 3, -2, -2}, weight[] = {1, 5}, y[4] = {0};
  const DLTensor *rows = TENSOR(x, kDLFloat, 2, 2, 2), *out = TENSOR(y, kDLFloat, 2, 2, 2);
  assert(opwright_rms_norm(rows, TENSOR(weight, kDLFloat, 1, 1), 0, out) == OW_VALUE_ERROR);
  assert(!strcmp(ow_last_error(), "rms_norm: weight has shape [1]; expected [D] with D = 2") &&
         y[0] == 0);
  assert(opwright_rms_norm(rows, NULL, 0, out) == OW_TYPE_ERROR);
  assert(opwright_rms_norm(rows, TENSOR(weight, kDLFloat, 1, 2), 0, out) == OW_OK);
  assert(y[0] == 1 && y[1] == 5 && y[2] == -1 && y[3] == -5);

  DLTensor last = *TENSOR(weight, kDLFloat, 1, 1);
  last.byte_offset = sizeof(float);
  assert(opwright_add_(rows, &last) == OW_OK && x[0] == 8 && x[3] == 3);
  assert(opwright_add_(rows, TENSOR(weight, kDLFloat, 1, -1)) == OW_VALUE_ERROR);

  uint8_t pixels[] = {10, 20, 30, 40}, mean[1];
  const DLTensor *image = TENSOR(pixels, kDLUInt, 3, 2, 2, 1);
  const ow_ints whole = {0};
  ow_spec spec;
  assert(opwright_resize_infer(image, (ow_ints){(int64_t[]){5, 7}, 2}, "bicubic", true, "auto",
                               NULL, whole, NULL, &spec) == OW_OK);
  assert(spec.ndim == 3 && spec.shape[0] == 5 && spec.shape[1] == 7 && spec.dtype.bits == 8);
  assert(opwright_resize(image, (ow_ints){(int64_t[]){1, 1}, 2}, "bilinear", true, "auto", NULL,
                         whole, "HWC", TENSOR(mean, kDLUInt, 3, 1, 1, 1)) == OW_OK);
  assert(mean[0] == 25);

  uint8_t white_beside_clear[] = {255, 255, 0, 0}, blended[2];
  assert(opwright_resize(TENSOR(white_beside_clear, kDLUInt, 3, 1, 2, 2),
                         (ow_ints){(int64_t[]){1, 1}, 2}, "bilinear", true, "auto", &(bool){true},
                         whole, NULL, TENSOR(blended, kDLUInt, 3, 1, 1, 2)) == OW_OK);
  assert(blended[0] == 255 && blended[1] == 128);

  uint8_t means[2] = {0};
  const ow_ints one_pixel = {(int64_t[]){1, 1}, 2};
  opwright_resize_item items[] = {
      {image, one_pixel, "bilinear", true, "auto", NULL, whole, NULL,
       TENSOR(means, kDLUInt, 3, 1, 1, 1)},
      {TENSOR(pixels, kDLUInt, 2, 1, 3), one_pixel, "nearest", true, "auto", NULL, whole, NULL,
       TENSOR((means + 1), kDLUInt, 2, 1, 1)},
  };
  assert(opwright_resize_list(items, 2) == OW_OK && means[0] == 25 && means[1] == 20);
  assert(opwright_resize_list(NULL, 0) == OW_OK && opwright_resize_list(NULL, 1) == OW_TYPE_ERROR);
  assert(opwright_resize_list(items, -1) == OW_VALUE_ERROR);
  items[1].x = NULL;
  assert(opwright_resize_list(items, 2) == OW_TYPE_ERROR);
  assert(!strcmp(ow_last_error(), "resize: image 1 of the list: x is required"));
  return 0;
}
