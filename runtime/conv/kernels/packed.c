// The engine for filters that are packed once, for one ISA.
#define OW_DTYPE ow_float32
#define OW_STORED float
#define OW_COMPUTED float
#define OW_FLOATING 1
#define HAS_HALVES 1
#define PACKS_ONCE 1
#include "pack.h"
#include "winograd_tiles.h"

static void run_layer(const layer *l) {
  switch (l->algorithm) {
    case DIRECT: return run_direct(l);
    case CHANNELWISE: return run_channelwise(l);
    case WINOGRAD: return run_winograd(l);
  }
}

const layer_kernels OW_PASTE(ow_layer_kernels_, OW_ISA) = {pack_layer, run_layer};
