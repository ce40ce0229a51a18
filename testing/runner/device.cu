#include <stdio.h>

#include "device.h"
#include "opwright/cuda/launch.cuh"

namespace {

int id;
cudaStream_t stream;
cudaGraph_t graph;

template <class Call>
ow_status on_device(Call call) {
  return ow::guarded(id, [&] { ow::check(call()); });
}

cudaError_t replay() {
  cudaGraphExec_t runnable;
  ow::check(cudaGraphInstantiate(&runnable, graph, 0));
  ow::check(cudaGraphLaunch(runnable, stream));
  ow::check(cudaStreamSynchronize(stream));
  ow::check(cudaGraphExecDestroy(runnable));
  return cudaGraphDestroy(graph);
}

}  // namespace

ow_status ow_open_device(ow_device *device) {
  if (ow_status status = on_device([] { return cudaGetDeviceCount(&id); })) return status;
  device->id = --id;
  device->allocate = [](void **memory, size_t bytes) {
    return on_device([=] { return cudaMalloc(memory, bytes); });
  };
  device->release = [](void *memory) { return on_device([=] { return cudaFree(memory); }); };
#ifdef OW_EMULATED
  device->forbid_writes = ow::emulation::forbid_writes;
#else
  device->forbid_writes = [](const void *) {};
#endif
  device->copy = [](void *to, const void *from, size_t bytes) {
    return on_device([=] { return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream); });
  };
  device->synchronize = [] { return on_device([] { return cudaStreamSynchronize(stream); }); };
  device->begin_capture = [] {
    return on_device([] { return cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal); });
  };
  device->end_capture = [] {
    return on_device([] { return cudaStreamEndCapture(stream, &graph); });
  };
  device->replay = [] { return on_device(replay); };
  return ow::guarded(id, [device] {
    cudaDeviceProp properties;
    ow::check(cudaGetDeviceProperties(&properties, id));
    snprintf(device->name, sizeof device->name, "%s", properties.name);
    ow::check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    device->stream = stream;
  });
}
