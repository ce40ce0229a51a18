// Holds the scratch memory that a call takes against the operator's bound.
#ifndef OPWRIGHT_TESTING_RUNNER_METER_H_
#define OPWRIGHT_TESTING_RUNNER_METER_H_

#include "opwright/op.h"

// Whether ow_parallel_for looks for races, as workers.h says.
extern bool meter_checks_workers;

// On the thread that makes the call, before and after it.
void meter_start(void);
ow_status meter_check(const ow_op *op, const ow_value *args, ow_kernel_scratch of_kernel);

#endif
