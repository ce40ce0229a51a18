#include "lazy_launcher.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "opwright/task.h"

static char own_path[PATH_MAX];
static const char *own_folder = "";

// The loader may know this library by a relative path, and the program may change folder later.
__attribute__((constructor)) static void find_own_folder(void) {
  Dl_info info;
  if (dladdr(own_path, &info) && realpath(info.dli_fname, own_path)) own_folder = dirname(own_path);
}

// Threads that race here load the same library, and store the same address.
ow_status ow_launch_lazily(const char *name, _Atomic(ow_launcher) *loaded, const ow_call *call) {
  ow_launcher launcher = *loaded;
  if (!launcher) {
    char path[PATH_MAX + NAME_MAX], symbol[NAME_MAX];
    snprintf(path, sizeof path, "%s/../_ops/%s/cuda.so", own_folder, name);
    snprintf(symbol, sizeof symbol, "ow_launch_%s", name);
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library || !(launcher = (ow_launcher)dlsym(library, symbol))) {
      return ow_fail(
          OW_DEVICE_ERROR,
          "%s: its CUDA library did not load; build opwright where nvcc is installed (%s)", name,
          dlerror());
    }
    *loaded = launcher;
  }
  return launcher(call);
}
