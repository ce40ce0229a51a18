// What the parts of the runtime API share: errors, and the queues of streams.
#ifndef OPWRIGHT_EMULATION_STREAMS_H_
#define OPWRIGHT_EMULATION_STREAMS_H_

#include <functional>
#include <string>

#include "cuda_runtime.h"

namespace ow::emulation {

// Two, so that a launch on the wrong one can be seen.
constexpr int device_count = 2;
extern int current_device;
const cudaDeviceProp &properties();

// Keeps the error for cudaGetLastError, and returns it.
cudaError_t fail(cudaError_t error, const std::string &why);

cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
cudaError_t refuse_during_capture(const char *what);
bool is_captured(cudaStream_t stream);
bool is_idle();

// As on a GPU, after a failed assertion no kernel runs, and every synchronisation fails.
extern bool has_asserted;

}  // namespace ow::emulation

#endif
