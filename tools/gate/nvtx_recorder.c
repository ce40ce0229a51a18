// An NVTX injection library, as a profiler would bring. With NVTX_INJECTION64_PATH naming it, each
// range that opens or closes is a line in the file that OPWRIGHT_NVTX_LOG names: "+name" or "-".
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>

static FILE *log_file;

static int push(const char *name) { return fprintf(log_file, "+%s\n", name) < 0; }
static int pop(void) { return fputs("-\n", log_file) < 0; }

__attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t get_table) {
  const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
  const char *path = getenv("OPWRIGHT_NVTX_LOG");
  NvtxFunctionTable functions;
  unsigned count;
  if (!log_file && path) log_file = fopen(path, "a");
  if (!log_file || !callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &functions, &count))
    return 0;
  setlinebuf(log_file);
  *functions[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
  *functions[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
  return 1;
}
