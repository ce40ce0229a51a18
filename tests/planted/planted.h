#include <stdlib.h>
#include <string.h>

static inline bool planted(const char *bug) {
  const char *chosen = getenv("PLANTED");
  return chosen && !strcmp(chosen, bug);
}
