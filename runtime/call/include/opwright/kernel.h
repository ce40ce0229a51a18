// What every CPU kernel sees: its dtype's vectors, its arguments, and the runtime's services.
#ifndef OPWRIGHT_KERNEL_H_
#define OPWRIGHT_KERNEL_H_

#include "opwright/copy.h"
#include "opwright/elements.h"
#include "opwright/image/anywhere.h"
#include "opwright/op.h"
#include "opwright/task.h"

#endif
