// Launchers that load an operator's CUDA library on first use. The C library then needs no second
// copy of the kernels, which are most of the wheel, and a program for the CPU never loads them.
#ifndef OPWRIGHT_LAZY_LAUNCHER_H_
#define OPWRIGHT_LAZY_LAUNCHER_H_

#include "opwright/op.h"

ow_status ow_launch_lazily(const char *name, _Atomic(ow_launcher) *loaded, const ow_call *call);

#define OW_LAZY_LAUNCHER(name)                      \
  ow_status ow_launch_##name(const ow_call *call) { \
    static _Atomic(ow_launcher) loaded;             \
    return ow_launch_lazily(#name, &loaded, call);  \
  }

#endif
