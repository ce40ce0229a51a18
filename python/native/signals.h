// Native work without the GIL, during which Python's signal handlers still run.
#ifndef OPWRIGHT_NATIVE_SIGNALS_H_
#define OPWRIGHT_NATIVE_SIGNALS_H_

#include <sys/syscall.h>
#include <unistd.h>

#include "errors.h"
#include "opwright/interrupt.h"

// Only the main thread runs handlers. Another need not wait for the GIL, and must not while Python
// shuts down.
inline bool a_handler_raises() {
  if (syscall(SYS_gettid) != getpid()) return false;
  py::gil_scoped_acquire locked;
  return PyErr_CheckSignals();
}

// The status of `work()`. A handler's exception, such as KeyboardInterrupt, ends it and is thrown.
template <class Work>
int run_unlocked(Work work) {
  int status;
  {
    py::gil_scoped_release unlocked;
    status = ow_interruptible([](void *work) -> int { return (*static_cast<Work *>(work))(); },
                              &work, a_handler_raises);
  }
  if (PyErr_Occurred()) throw py::error_already_set();
  return status;
}

#endif
