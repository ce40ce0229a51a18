// NVTX ranges, for profilers.
#ifndef OPWRIGHT_NVTX_H_
#define OPWRIGHT_NVTX_H_

#include "opwright/api.h"

OW_API void ow_range_push(const char *name);
OW_API void ow_range_pop(void);

#endif
