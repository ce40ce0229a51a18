// What surrounds a launch: its stream, the wait that some libraries need, and torch's allocator.
#ifndef OPWRIGHT_NATIVE_CUDA_H_
#define OPWRIGHT_NATIVE_CUDA_H_

#include <algorithm>

#include "frameworks.h"

// As the operators' CUDA libraries define it.
struct ow_device_allocator {
  void *(*allocate)(int device, size_t bytes, void *stream);  // null if there is no memory
  void (*release)(void *memory);                              // once the work is queued
};

struct CudaLibrary {
  ow_launcher launch = nullptr;
  void (*use_allocator)(const ow_device_allocator *) = nullptr;  // an op_wheel's may lack it
};

// Whose tensors a call has.
struct Owners {
  int device = 0;
  bool any_torch = false;
  std::vector<py::handle> others;
};

// torch's exception, such as its OutOfMemoryError, stays set for the call to raise.
inline void *allocate_from_torch(int device, size_t bytes, void *stream) {
  py::gil_scoped_acquire locked;
  try {
    return PyLong_AsVoidPtr(call(torch->allocate_scratch, py::int_(std::max<size_t>(bytes, 1)),
                                 py::int_(device), own(PyLong_FromVoidPtr(stream)))
                                .ptr());
  } catch (py::error_already_set &error) {
    error.restore();
    return nullptr;
  }
}

// torch gives the block only to later work on the same stream.
inline void release_to_torch(void *memory) {
  py::gil_scoped_acquire locked;
  const py::error_scope earlier;
  try {
    call(torch->release_scratch, own(PyLong_FromVoidPtr(memory)));
  } catch (py::error_already_set &error) {
    error.discard_as_unraisable("releasing a kernel's scratch memory");
  }
}

// While it lives, this thread's launches through `library` take their scratch from torch.
class TorchScratch {
 public:
  TorchScratch(const CudaLibrary &library, bool wanted)
      : use_(wanted ? library.use_allocator : nullptr) {
    static constexpr ow_device_allocator allocator = {allocate_from_torch, release_to_torch};
    if (use_) use_(&allocator);
  }
  TorchScratch(const TorchScratch &) = delete;
  ~TorchScratch() {
    if (use_) use_(nullptr);
  }

 private:
  decltype(CudaLibrary::use_allocator) use_;
};

// Calls `enqueue(stream)`, which throws if it fails, in order with the owners' own work.
template <class Enqueue>
void launch_in_order(const ow_op *op, const CudaLibrary &library, const Owners &owners,
                     Enqueue enqueue) {
  void *stream = owners.any_torch ? work_stream(torch->exchange, owners.device) : nullptr;
  const TorchScratch scratch(library, owners.any_torch);
  if (owners.others.empty()) return enqueue(stream);

  py::list others;
  for (py::handle tensor : owners.others) others.append(tensor);
  const py::int_ device(owners.device);
  const py::tuple joined = call(arrays->join_streams, py::str(op->name), device, others,
                                owners.any_torch ? own(PyLong_FromVoidPtr(stream)) : py::none());
  const auto wait = [&] {
    if (joined[1].cast<bool>()) call(arrays->synchronize, device, joined[0]);
  };
  try {
    enqueue(PyLong_AsVoidPtr(joined[0].ptr()));
  } catch (const py::error_already_set &) {
    // The kernels before the one that failed may be using the tensors.
    try {
      wait();
    } catch (const py::error_already_set &) {  // the first error says more
    }
    throw;
  }
  wait();
}

#endif
