// The sizes of pixels and rows.
#ifndef OPS_RESIZE_ROWS_H_
#define OPS_RESIZE_ROWS_H_

#include "opwright/kinds/image.h"

OW_KERNEL int64_t round_up(int64_t n, int64_t unit) { return ow_ceil_div(n, unit) * unit; }
OW_KERNEL int pixel_bytes(ow_image image) { return image.channels * sizeof(ow_t); }
OW_KERNEL int64_t row_bytes(ow_image image) { return image.width * pixel_bytes(image); }

#endif
