// Which device a call runs on, and what becomes of its errors.
#ifndef OPWRIGHT_CUDA_DEVICE_CUH_
#define OPWRIGHT_CUDA_DEVICE_CUH_

#include <cuda_runtime.h>

#include <new>

#include "opwright/op.h"
#include "opwright/task.h"

namespace ow {

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw error;
}

// Of the current device.
inline int attribute(cudaDeviceAttr which) {
  int device, value;
  check(cudaGetDevice(&device));
  check(cudaDeviceGetAttribute(&value, which, device));
  return value;
}

// Makes a device current, and restores the caller's afterwards.
class OnDevice {
 public:
  explicit OnDevice(int device) : device_(device) {
    check(cudaGetDevice(&before_));
    check(cudaSetDevice(device));  // even if unchanged: a fresh thread has no context yet
  }
  OnDevice(const OnDevice &) = delete;
  ~OnDevice() {
    if (before_ != device_) cudaSetDevice(before_);
  }

 private:
  int device_, before_;
};

// An old card or driver shows as one of many errors, so each is a reason to look at them.
inline ow_status explain(cudaError_t error, int device) {
  int driver = 0, major = 8, minor = 0;
  cudaDriverGetVersion(&driver);
  if (!driver) return ow_fail(OW_DEVICE_ERROR, "there is no NVIDIA driver; install 580 or later");
  if (driver / 1000 < CUDART_VERSION / 1000 || error == cudaErrorUnsupportedPtxVersion) {
    return ow_fail(OW_DEVICE_ERROR,
                   "the NVIDIA driver is for CUDA %d.%d, and Opwright was built with CUDA %d.%d; "
                   "update the driver",
                   driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000,
                   CUDART_VERSION % 1000 / 10);
  }
  cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device);
  cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device);
  if (major < 8) {
    return ow_fail(OW_DEVICE_ERROR,
                   "cuda:%d has compute capability %d.%d; supported: 8.0 and later, such as an "
                   "A100 or an RTX 3060",
                   device, major, minor);
  }
  return ow_fail(error == cudaErrorMemoryAllocation ? OW_MEMORY_ERROR : OW_DEVICE_ERROR,
                 "CUDA error %d on cuda:%d: %s", int(error), device, cudaGetErrorString(error));
}

// Runs `body` with `device` current, and turns a CUDA error into a status.
template <class Body>
ow_status guarded(int device, Body body) {
  try {
    cudaGetLastError();  // an earlier caller's
    OnDevice current(device);
    body();
    check(cudaGetLastError());  // <<<...>>> returns nothing
    return OW_OK;
  } catch (cudaError_t error) {
    const ow_status status = explain(error, device);
    cudaGetLastError();  // or the caller's next check would find it
    return status;
  } catch (const std::bad_alloc &) {
    return ow_fail(OW_MEMORY_ERROR, "out of host memory");
  }
}

}  // namespace ow

#endif
