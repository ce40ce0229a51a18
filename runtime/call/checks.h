// Checks that the planning and the running of a call share.
#ifndef OPWRIGHT_RUNTIME_CALL_CHECKS_H_
#define OPWRIGHT_RUNTIME_CALL_CHECKS_H_

#include "opwright/op.h"

// Pinned host memory counts as the CPU.
DLDevice ow_device_of(const DLTensor *tensor);
void ow_expect_device(const ow_call *call, const DLTensor *tensor, const char *name);

// Raises if the output of one image of a list overlaps a tensor of another.
void ow_check_list_overlap(const ow_call *first);

#endif
