// What the drivers share.
#ifndef OPWRIGHT_RUNTIME_CALL_DRIVERS_H_
#define OPWRIGHT_RUNTIME_CALL_DRIVERS_H_

#include "opwright/op.h"

// Starts each written argument's new value as its copy.
void ow_copy_written(const ow_call *call);

// The most scratch memory that each driver takes for a call, or for a smaller one.
ow_scratch_size ow_elementwise_scratch(const ow_call *call);
ow_scratch_size ow_rowwise_scratch(const ow_call *call);
ow_scratch_size ow_fold_scratch(const ow_call *call);
ow_scratch_size ow_whole_rows_scratch(const ow_call *call);
ow_scratch_size ow_image_scratch(const ow_call *call);
ow_scratch_size ow_image_set_scratch(const ow_call *call);

// ow_is_near, of all its tensors.
bool ow_call_is_near(const ow_call *call);

#endif
