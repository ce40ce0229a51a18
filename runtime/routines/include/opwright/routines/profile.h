// The clock of a program that is generated for profiling.
#ifndef OPWRIGHT_ROUTINES_PROFILE_H_
#define OPWRIGHT_ROUTINES_PROFILE_H_

#include <time.h>

// The seconds since `*last`, which becomes now.
static inline double ow_lap(double *last) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  const double before = *last;
  *last = now.tv_sec + 1e-9 * now.tv_nsec;
  return *last - before;
}

#endif
