// NVTX ranges. Without a profiler attached, each is a load and a branch.
#include "opwright/nvtx.h"

#include <nvtx3/nvToolsExt.h>

void ow_range_push(const char *name) { nvtxRangePushA(name); }
void ow_range_pop(void) { nvtxRangePop(); }
