// The bugs, which the environment switches on.
#pragma once
#include <stdlib.h>

static inline bool has_fault(const char *name) {
  const char *chosen = getenv("PLANTED_FAULT");
  return chosen && !strcmp(chosen, name);
}
