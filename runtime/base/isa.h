// The instruction set whose kernels a call runs.
#ifndef OPWRIGHT_RUNTIME_BASE_ISA_H_
#define OPWRIGHT_RUNTIME_BASE_ISA_H_

#include "opwright/tables.h"

// Raises if OPWRIGHT_ISA is unusable.
ow_isa_id ow_current_isa(void);

#endif
