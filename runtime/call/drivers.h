// The most scratch memory that each kind's driver takes for a call, or for a smaller one.
#ifndef OPWRIGHT_RUNTIME_CALL_DRIVERS_H_
#define OPWRIGHT_RUNTIME_CALL_DRIVERS_H_

#include "opwright/op.h"

ow_scratch_size ow_elementwise_scratch(const ow_call *call);
ow_scratch_size ow_rowwise_scratch(const ow_call *call);
ow_scratch_size ow_image_scratch(const ow_call *call);

#endif
