// Refuses bad data on the device, where a call cannot wait to see it.
#ifndef OPWRIGHT_CUDA_ASSERT_CUH_
#define OPWRIGHT_CUDA_ASSERT_CUH_

#ifdef OW_EMULATED
#define OW_DEVICE_FAIL(message) ow::emulation::fail_assertion(message, __FILE__, __LINE__)
#else
// What `assert` calls. Unlike that macro, it stays under NDEBUG.
extern "C" __host__ __device__ void __assert_fail(const char *, const char *, unsigned,
                                                  const char *) noexcept;
#define OW_DEVICE_FAIL(message) __assert_fail(message, __FILE__, __LINE__, __func__)
#endif

// Unless `condition` holds, prints the literal `message` and ends the launch. The next
// synchronisation gives cudaErrorAssert, as does all later work in the context. NDEBUG has no
// effect on it.
#define OW_DEVICE_ASSERT(condition, message) ((condition) ? void() : OW_DEVICE_FAIL(message))

#endif
