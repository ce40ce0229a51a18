#include "tests/widened/sign.h"

int is_positive(float x) { return x > 0; }
