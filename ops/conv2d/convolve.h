// The choice of an algorithm. It depends on neither the ISA nor the threads.
#ifndef OPS_CONV2D_CONVOLVE_H_
#define OPS_CONV2D_CONVOLVE_H_

#include "depthwise.h"
#include "plain.h"
#include "quads.h"
#include "regions.h"

// False if `l` is flipped and a filter is not finite. The result is then wrong.
static bool convolve(const layer *l) {
  if (suits_streaming(l)) return convolve_streaming(l);
  if (suits_winograd(l)) return convolve_quads(l);
  if (is_plain(l)) multiply_plain(l);
  else if (suits_regions(l)) convolve_regions(l);
  else return convolve_directly(l);
  return true;
}

#endif
