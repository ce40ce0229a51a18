// What a call makes of its card, its allocator and its errors. Only the emulator can pretend these.
#include <string>

#include "opwright/cuda/passes.cuh"

namespace {

int failures;

#define EXPECT(condition) \
  failures += !(condition) && printf("line %d: %s\n", __LINE__, ow_last_error())

__global__ void append(int *digits, int digit) { *digits = 10 * *digits + digit; }

struct Append {
  int *digits;
  OW_DEVICE void operator()(ow::Block) const {
    if (threadIdx.x == 0) *digits = 10 * *digits + 1;
  }
};

ow_status launch_plainly(unsigned threads = 1, size_t shared_bytes = 0) {
  return ow::guarded(0, [=] {
    ow::Stream stream(nullptr);
    append<<<1, threads, shared_bytes, stream>>>(stream.zeros<int>(1), 1);
  });
}

bool says(const char *text) { return std::string(ow_last_error()).find(text) != std::string::npos; }

void a_plain_launch_reports_its_error() {
  EXPECT(launch_plainly(2000) == OW_DEVICE_ERROR && says("beyond CUDA's limits"));
  EXPECT(launch_plainly() == OW_OK);
}

// The last launch stands for another thread's, which has raised the limit and has yet to launch.
void a_smaller_launch_leaves_the_limit_of_shared_memory() {
  ow::Stream stream(nullptr);
  for (const size_t bytes : {90000, 50000})
    stream.launch(append, {1, 1, bytes}, stream.zeros<int>(1), 1);
  EXPECT(launch_plainly(1, 90000) == OW_OK);
}

void a_plain_launch_follows_a_lists_passes() {
  ow_op op = {};
  op.input_count = op.output_count = 1;
  std::vector<ow_call> calls(2);
  calls[0].op = calls[1].op = &op, calls[0].next = &calls[1];
  ow::Passes passes(nullptr);
  int *digits = passes.zeros<int>(1), got;
  passes.for_each_image(calls.data(), [&](const ow_call *) {
    passes.run(Append{digits}, 1);
    append<<<1, 1, 0, passes>>>(digits, 2);
  });
  ow::check(cudaMemcpy(&got, digits, sizeof got, cudaMemcpyDeviceToHost));
  EXPECT(got == 1212);
}

void scratch_comes_from_the_callers_allocator() {
  static void *given, *released;
  const ow_device_allocator allocator = {[](int, size_t, void *) { return given; },
                                         [](void *memory) { released = memory; }};
  ow_use_device_allocator(&allocator);
  EXPECT(launch_plainly() == OW_MEMORY_ERROR && !released);
  ow::check(cudaMalloc(&given, sizeof(int)));
  EXPECT(launch_plainly() == OW_OK && released == given);
  ow_use_device_allocator(nullptr);
}

void the_pool_keeps_memory_unless_the_program_has_chosen() {
  cudaMemPool_t pools[2];
  uint64_t thresholds[2] = {0, 5};
  for (int device : {0, 1}) ow::check(cudaDeviceGetDefaultMemPool(pools + device, device));
  ow::check(cudaMemPoolSetAttribute(pools[1], cudaMemPoolAttrReleaseThreshold, thresholds + 1));
  for (int device : {0, 1}) {
    EXPECT(!ow::guarded(device, [] { ow::Stream(nullptr).scratch<int>(1); }));
    ow::check(cudaMemPoolGetAttribute(pools[device], cudaMemPoolAttrReleaseThreshold,
                                      thresholds + device));
  }
  EXPECT(thresholds[0] >= 1 << 28 && thresholds[1] == 5);
}

void an_old_machine_gets_one_sentence() {
  ow::emulation::pretend(7, 5, CUDART_VERSION);
  EXPECT(launch_plainly() == OW_DEVICE_ERROR &&
         says("compute capability 7.5; supported: 8.0 and later"));
  ow::emulation::pretend(9, 0, 12040);
  EXPECT(launch_plainly() == OW_DEVICE_ERROR && says("driver is for CUDA 12.4") && says("13.0"));
  ow::emulation::pretend(9, 0, 0);
  EXPECT(launch_plainly() == OW_DEVICE_ERROR && says("no NVIDIA driver"));
}

}  // namespace

int main() {
  a_plain_launch_reports_its_error();
  a_smaller_launch_leaves_the_limit_of_shared_memory();
  a_plain_launch_follows_a_lists_passes();
  scratch_comes_from_the_callers_allocator();
  the_pool_keeps_memory_unless_the_program_has_chosen();
  an_old_machine_gets_one_sentence();
  return failures;
}
