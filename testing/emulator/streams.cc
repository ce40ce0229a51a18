// Streams, events and graphs. Work runs only when its stream is synchronised, so work on the wrong
// stream never shows in the results.
#include "streams.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "order.h"
#include "regions.h"

using namespace ow::emulation;

struct Work {
  std::function<void()> run;
  order::Time queued;
};

struct CUgraph_st {
  std::vector<Work> work;
};

struct CUstream_st {
  int device;
  bool is_blocking;  // whether it and the default stream wait for each other
  CUgraph_st queue;
  std::unique_ptr<CUgraph_st> capture;
};

struct CUevent_st {
  cudaStream_t stream;
};

namespace {

std::deque<CUstream_st> streams = [] {
  std::deque<CUstream_st> defaults;
  for (int device = 0; device < device_count; device++) defaults.push_back({device, true, {}, {}});
  return defaults;
}();

CUstream_st &resolve(cudaStream_t stream) { return stream ? *stream : streams[current_device]; }

void run_queue(CUstream_st &stream) {
  order::begin_stream(&stream);
  for (const Work &work : std::exchange(stream.queue.work, {})) {
    order::begin_work(work.queued);
    work.run();
  }
  if (is_idle()) forget_accesses(), order::restart();
}

void run_what_precedes(const CUstream_st &stream) {
  const CUstream_st *legacy = &streams[stream.device];
  for (CUstream_st &other : streams) {
    if (other.device == stream.device && other.is_blocking && stream.is_blocking &&
        (&stream == legacy) != (&other == legacy) && !other.queue.work.empty()) {
      run_queue(other);
    }
  }
}

}  // namespace

bool ow::emulation::has_asserted;

cudaError_t ow::emulation::enqueue(cudaStream_t handle, std::function<void()> work) {
  CUstream_st &stream = resolve(handle);
  if (stream.device != current_device) {
    return fail(cudaErrorInvalidResourceHandle, "the stream is not of the current device");
  }
  run_what_precedes(stream);
  (stream.capture ? *stream.capture : stream.queue)
      .work.push_back({std::move(work), order::clock.time});
  return cudaSuccess;
}

cudaError_t ow::emulation::refuse_during_capture(const char *what) {
  for (const CUstream_st &stream : streams) {
    if (stream.capture)
      return fail(cudaErrorStreamCaptureUnsupported,
                  std::string(what) + " while a graph is captured");
  }
  return cudaSuccess;
}

bool ow::emulation::is_captured(cudaStream_t stream) { return bool(resolve(stream).capture); }

bool ow::emulation::is_idle() {
  return std::ranges::all_of(streams, [](const CUstream_st &s) { return s.queue.work.empty(); });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  *stream = &streams.emplace_back(current_device, flags != cudaStreamNonBlocking);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (cudaError_t error = refuse_during_capture("a stream was synchronised")) return error;
  run_what_precedes(resolve(stream));
  run_queue(resolve(stream));
  return has_asserted ? fail(cudaErrorAssert, "device-side assert triggered") : cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  for (CUstream_st &stream : streams) {
    if (stream.device != current_device) continue;
    if (cudaError_t error = cudaStreamSynchronize(&stream)) return error;
  }
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event, unsigned) {
  *event = new CUevent_st();
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  event->stream = stream;
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) { return cudaStreamSynchronize(event->stream); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode) {
  static cudaStreamCaptureMode present;
  std::swap(*mode, present);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  resolve(stream).capture = std::make_unique<CUgraph_st>();
  return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
  *graph = resolve(stream).capture.release();
  return *graph ? cudaSuccess : fail(cudaErrorInvalidValue, "the stream is not being captured");
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *runnable, cudaGraph_t graph, unsigned long long) {
  *runnable = new CUgraph_st(*graph);
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t runnable, cudaStream_t stream) {
  return enqueue(stream, [steps = runnable->work] {
    for (const Work &work : steps) work.run();
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t runnable) { return cudaGraphDestroy(runnable); }
