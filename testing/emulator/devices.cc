// Devices and errors.
#include <utility>

#include "streams.h"

using namespace ow::emulation;

namespace {

cudaError_t last_error;
std::string reason;
int driver = CUDART_VERSION;

// The limits of compute capability 8.0. With few multiprocessors, small cases reach the code for a
// full card. A profile has an H100's.
cudaDeviceProp card = {
    .name = "emulated",
    .major = 8,
    .multiProcessorCount = getenv("OPWRIGHT_PROFILE") ? 132 : 8,
    .warpSize = warpSize,
    .maxThreadsPerBlock = 1024,
    .maxThreadsPerMultiProcessor = 2048,
    .maxThreadsDim = {1024, 1024, 64},
    .maxGridSize = {INT32_MAX, 65535, 65535},
    .totalGlobalMem = size_t(40) << 30,
    .sharedMemPerBlock = 48 * 1024,
    .sharedMemPerBlockOptin = 163 * 1024,
};

cudaError_t check_driver() {
  return driver < CUDART_VERSION ? fail(cudaErrorInsufficientDriver, "the driver is too old")
                                 : cudaSuccess;
}

}  // namespace

int ow::emulation::current_device;

const cudaDeviceProp &ow::emulation::properties() { return card; }

void ow::emulation::pretend(int major, int minor, int driver_version) {
  card.major = major, card.minor = minor, driver = driver_version;
}

cudaError_t ow::emulation::fail(cudaError_t error, const std::string &why) {
  reason = why + " (emulated)";
  return last_error = error;
}

const char *cudaGetErrorName(cudaError_t error) {
#define OW_NAME(name, value) \
  if (error == name) return #name;
  OW_CUDA_ERRORS(OW_NAME)
  return "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error) { return error ? reason.c_str() : "no error"; }
cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaDriverGetVersion(int *version) {
  *version = driver;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
  *count = device_count;
  return check_driver();
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int) {
  *properties = card;
  return check_driver();
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
  switch (attribute) {
    case cudaDevAttrMaxThreadsPerBlock: *value = card.maxThreadsPerBlock; break;
    case cudaDevAttrMaxGridDimX: *value = card.maxGridSize[0]; break;
    case cudaDevAttrMaxSharedMemoryPerBlock: *value = card.sharedMemPerBlock; break;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: *value = card.sharedMemPerBlockOptin; break;
    case cudaDevAttrMaxThreadsPerMultiProcessor: *value = card.maxThreadsPerMultiProcessor; break;
    case cudaDevAttrMultiProcessorCount: *value = card.multiProcessorCount; break;
    case cudaDevAttrWarpSize: *value = warpSize; break;
    case cudaDevAttrComputeCapabilityMajor: *value = card.major; break;
    case cudaDevAttrComputeCapabilityMinor: *value = card.minor; break;
    case cudaDevAttrCooperativeLaunch: *value = 1; break;
  }
  return check_driver();
}

cudaError_t cudaGetDevice(int *device) {
  *device = current_device;
  return check_driver();
}

cudaError_t cudaSetDevice(int device) {
  if (device < 0 || device >= device_count)
    return fail(cudaErrorInvalidDevice, "there is no such device");
  current_device = device;
  return check_driver();
}
