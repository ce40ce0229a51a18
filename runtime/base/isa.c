// Which instruction set the kernels use.
#include "runtime/base/isa.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/base/error.h"

#define NAME(isa, enumerator, is_supported) [enumerator] = #isa,
static const char *const names[OW_ISA_COUNT] = {OW_COMPILED_ISAS(NAME)};
static bool available[OW_ISA_COUNT];
static ow_text available_text, unusable_setting;
static atomic_int current;  // -1 while OPWRIGHT_ISA names none that is available

static int find(const char *name) {
  for (int isa = 0; name && isa < OW_ISA_COUNT; isa++) {
    if (available[isa] && !strcmp(name, names[isa])) return isa;
  }
  return -1;
}

__attribute__((constructor)) static void detect(void) {
#ifdef __x86_64__
  __builtin_cpu_init();
#endif
  // GCC's check includes that the operating system saves the wider registers.
#define CHECK(isa, enumerator, is_supported) available[enumerator] = is_supported;
  OW_COMPILED_ISAS(CHECK)
  for (int isa = 0; isa < OW_ISA_COUNT; isa++) {
    if (!available[isa]) continue;
    ow_append(&available_text, "%s%s", available_text.chars[0] ? ", " : "", names[isa]);
    current = isa;
  }
  const char *forced = getenv("OPWRIGHT_ISA");
  if (forced && *forced) {
    current = find(forced);
    ow_append(&unusable_setting, "OPWRIGHT_ISA is \"%.40s\"; this processor has: %s", forced,
              available_text.chars);
  }
}

const char *ow_available_isas(void) { return available_text.chars; }

const char *ow_isa(void) {
  int isa = current;
  if (isa < 0) ow_fail(OW_VALUE_ERROR, "%s", unusable_setting.chars);
  return isa < 0 ? NULL : names[isa];
}

ow_status ow_set_isa(const char *name) {
  int isa = find(name);
  if (isa < 0) {
    return ow_fail(OW_VALUE_ERROR, "the ISA \"%.40s\" is not available; this processor has: %s",
                   name ? name : "", available_text.chars);
  }
  current = isa;
  return OW_OK;
}

ow_isa_id ow_current_isa(void) {
  int isa = atomic_load_explicit(&current, memory_order_relaxed);
  if (isa < 0) ow_raise(OW_VALUE_ERROR, "%s", unusable_setting.chars);
  return isa;
}
