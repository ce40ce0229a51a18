// opwright._core: one binding that serves every operator from its ow_op. opwright/_core.pyi
// documents it.
#include <dlfcn.h>

#include <chrono>
#include <span>

#include "list_call.h"
#include "opwright/nvtx.h"
#include "opwright/task.h"
#include "peak.h"
#include "signals.h"

namespace {

using Arguments = std::span<PyObject *const>;

struct Range {
  explicit Range(const std::string &name) { ow_range_push(name.c_str()); }
  ~Range() { ow_range_pop(); }
};

// A tensor without data, from (dtype code, bits, device type, device id, shape).
struct Outline {
  std::vector<int64_t> shape;
  DLTensor view = {};

  const DLTensor *read(py::tuple given) {
    for (py::handle size : given[4]) shape.push_back(size.cast<int64_t>());
    view.dtype = {given[0].cast<uint8_t>(), given[1].cast<uint8_t>(), 1};
    view.device = {DLDeviceType(given[2].cast<int>()), given[3].cast<int>()};
    view.ndim = int(shape.size());
    view.shape = shape.data();
    return &view;
  }
};

// A call's arguments, with outlines for tensors.
struct Outlines {
  Attributes attributes;
  Outline tensors[OW_MAX_PARAMS + OW_MAX_OUTPUTS];
  ow_value args[OW_MAX_PARAMS] = {};

  Outlines(const ow_op *op, py::list given) {
    for (int p = 0; p < op->param_count; p++) {
      if (given[p].is_none()) args[p].none = true;
      else if (op->params[p].type == OW_TENSOR) args[p].tensor = tensors[p].read(given[p]);
      else args[p] = attributes.read({op, &op->params[p]}, given[p]);
    }
  }
};

class Operator {
 public:
  Operator(std::string name, py::bytes folder, py::object convert)
      : name_(std::move(name)),
        folder_(folder),
        range_("opwright.ops." + name_),
        convert_(convert) {}

  py::object run(Arguments given, bool may_defer) {
    Range range(range_);
    PyObject *const *arguments = items(given);
    py::object converted;
    if (takes_images(op()) && !convert_.is_none() && has_other_images(arguments)) {
      py::list all;
      for (PyObject *argument : given) all.append(py::handle(argument));
      converted = convert_(all);
      arguments = &PyTuple_GET_ITEM(converted.ptr(), 0);
    }
    return complete(Call(op(), arguments, may_defer));
  }

  py::object run_list(const py::list &rows, bool stacks) {
    Range range(range_);
    return complete(ListCall(op(), rows, stacks, true));
  }

  double repeat(int64_t count, const py::args &given) {
    return time(count, Call(op(), items({&PyTuple_GET_ITEM(given.ptr(), 0), given.size()}), false));
  }

  double repeat_list(int64_t count, const py::list &rows, bool stacks) {
    return time(count, ListCall(op(), rows, stacks, false));
  }

  void validate(py::list given, py::list out) {
    Outlines all(op(), given);
    ow_call call;
    check(ow_plan(&call, op(), all.args));
    if (out.empty()) return;
    const DLTensor *outputs[OW_MAX_OUTPUTS];
    for (int k = 0; k < op()->output_count; k++)
      outputs[k] = all.tensors[OW_MAX_PARAMS + k].read(out[k]);
    check(ow_check_outputs(&call, outputs));
  }

  py::tuple scratch_bound(py::list given, uintptr_t of_kernel) {
    ow_scratch_size size;
    check(ow_scratch_bound(op(), Outlines(op(), given).args,
                           reinterpret_cast<ow_kernel_scratch>(of_kernel), &size));
    return py::make_tuple(size.shared, size.thread);
  }

 private:
  bool has_other_images(PyObject *const *arguments) {
    for (int p = 0; p < op()->param_count; p++) {
      if (op_->params[p].type == OW_TENSOR && arguments[p] != Py_None &&
          !py::type::handle_of(arguments[p]).is(arrays->ndarray) &&
          !PyObject_HasAttr(arguments[p], names().dlpack.ptr()))
        return true;
    }
    return false;
  }

  py::object complete(auto &&call) {
    if (call.deferred) return py::reinterpret_borrow<py::object>(Py_NotImplemented);
    call.prepare();
    on_its_device(call, [&](ow_launcher launcher, void *stream) {
      const auto work = [&] { return call.run(launcher, stream); };
      check(call.is_tiny() ? work() : ow_status(run_unlocked(work)));
    });
    return call.results();
  }

  double time(int64_t count, auto &&call) {
    call.prepare();
    std::chrono::duration<double> taken;
    on_its_device(call, [&](ow_launcher launcher, void *stream) {
      const auto start = std::chrono::steady_clock::now();
      for (int64_t k = 0; k < count; k++) check(call.invoke(launcher, stream));
      taken = std::chrono::steady_clock::now() - start;
    });
    return taken.count();
  }

  void on_its_device(const auto &call, auto work) {
    if (!call.on_cuda()) return work(nullptr, nullptr);
    Owners owners;
    call.add_to(owners);
    launch_in_order(op(), cuda(), owners, [&](void *stream) { work(cuda_.launch, stream); });
  }

  PyObject *const *items(Arguments given) {
    if (given.size() != size_t(op()->param_count + 1))
      raise(PyExc_TypeError, name_ + ": wrong number of arguments");
    return given.data();
  }

  // Null if the library or the symbol is missing.
  void *find(const char *library, const std::string &symbol) const {
    void *handle = dlopen((folder_ + library).c_str(), RTLD_NOW | RTLD_LOCAL);
    return handle ? dlsym(handle, symbol.c_str()) : nullptr;
  }

  void *load(const char *library, const char *prefix, const char *problem) const {
    void *symbol = find(library, prefix + name_);
    if (!symbol) raise(PyExc_RuntimeError, name_ + ": " + problem + " (" + dlerror() + ")");
    return symbol;
  }

  const ow_op *op() {
    if (!op_)
      op_ = static_cast<const ow_op *>(
          load("/cpu.so", "ow_op_", "its library did not load; reinstall opwright"));
    return op_;
  }

  const CudaLibrary &cuda() {
    if (!cuda_.launch) {
      cuda_.launch = reinterpret_cast<ow_launcher>(
          load("/cuda.so", "ow_launch_",
               "its CUDA library did not load; build opwright where nvcc is installed"));
      cuda_.use_allocator = reinterpret_cast<decltype(cuda_.use_allocator)>(
          find("/cuda.so", "ow_use_device_allocator"));
    }
    return cuda_;
  }

  std::string name_, folder_, range_;
  py::object convert_;
  const ow_op *op_ = nullptr;
  CudaLibrary cuda_;
};

// `call` is a plain CPython function: pybind11's dispatch would be a tenth of a small call's time.
PyObject *fast_call(PyObject *bound, PyObject *const *given, Py_ssize_t count) {
  try {
    auto *self = static_cast<Operator *>(PyCapsule_GetPointer(PyTuple_GET_ITEM(bound, 0), nullptr));
    return self->run({given, size_t(count)}, true).release().ptr();
  } catch (py::error_already_set &error) {
    error.restore();
  } catch (const std::exception &error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

py::object bind_fast_call(py::object self) {
  static PyMethodDef method = {"call",
                               reinterpret_cast<PyCFunction>(reinterpret_cast<void *>(fast_call)),
                               METH_FASTCALL, nullptr};
  return own(
      PyCFunction_New(&method, py::make_tuple(py::capsule(self.cast<Operator *>()), self).ptr()));
}

py::object addresses(const py::list &tensors, const py::bytes &layouts) {
  const auto *next = reinterpret_cast<const int64_t *>(PyBytes_AS_STRING(layouts.ptr()));
  std::vector<const void *> found;
  for (py::handle given : tensors) {
    DLTensor x;
    if (!torch || !torch->is_plain(given)) return py::none();
    if (torch->exchange->dltensor_from_py_object_no_sync(given.ptr(), &x)) {
      PyErr_Clear();
      return py::none();
    }
    if (x.ndim != *next++ || !std::equal(x.shape, x.shape + x.ndim, next)) return py::none();
    for (int d = 0; d < x.ndim; d++)
      if (x.shape[d] > 1 && x.strides[d] != next[x.ndim + d]) return py::none();
    next += 2 * x.ndim;
    found.push_back(static_cast<const char *>(x.data) + x.byte_offset);
  }
  return py::bytes(reinterpret_cast<const char *>(found.data()), found.size() * sizeof(void *));
}

// `entry` is as in compiler/templates/entry_points.c.j2.
int run_program(uintptr_t entry, const py::bytes &tensors, const py::bytes &sizes,
                uintptr_t workspace, uintptr_t prepared, const py::bytes &operators) {
  using Entry = int (*)(const void *, const void *, uintptr_t, uintptr_t, const void *);
  return run_unlocked([&] {
    return reinterpret_cast<Entry>(entry)(PyBytes_AS_STRING(tensors.ptr()),
                                          PyBytes_AS_STRING(sizes.ptr()), workspace, prepared,
                                          PyBytes_AS_STRING(operators.ptr()));
  });
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  py::class_<Operator>(module, "Operator")
      .def(py::init<std::string, py::bytes, py::object>(), py::arg("name"), py::arg("folder"),
           py::arg("convert") = py::none())
      .def_property_readonly("call", bind_fast_call)
      .def("compute",
           [](Operator &self, const py::args &given) {
             return self.run({&PyTuple_GET_ITEM(given.ptr(), 0), given.size()}, false);
           })
      .def("call_list", &Operator::run_list)
      .def("repeat", &Operator::repeat)
      .def("repeat_list", &Operator::repeat_list)
      .def("scratch_bound", &Operator::scratch_bound)
      .def("validate", &Operator::validate);
  module.def("use_arrays", [](py::handle hooks) { arrays = new Arrays{{hooks}}; });
  module.def("use_torch", [](py::handle hooks) {
    torch = new Torch(hooks);
    ow_find_torch_pool();
  });
  module.def("with_dtype_code", [](py::capsule capsule, uint8_t code) {
    const bool versioned = !strcmp(capsule.name(), "dltensor_versioned");
    (versioned ? capsule.get_pointer<DLManagedTensorVersioned>()->dl_tensor
               : capsule.get_pointer<DLManagedTensor>()->dl_tensor)
        .dtype.code = code;
    return capsule;
  });
  module.def("work_stream", [](py::handle capsule, int device) -> uintptr_t {
    const DLPackExchangeAPI *api = exchange_api(capsule);
    return api->header.version.major == 1 ? uintptr_t(work_stream(api, device)) : 0;
  });
  module.def("addresses", addresses);
  module.def("run_program", run_program);
  module.attr("compiler") = "gcc " __VERSION__;
  module.def("multiply_adds", multiply_adds);
  module.def("num_threads", ow_num_threads);
  module.def("set_num_threads", [](int count) { check(ow_set_num_threads(count)); });
  module.def("available_isas", ow_available_isas);
  module.def("set_isa", [](const std::string &name) { check(ow_set_isa(name.c_str())); });
  module.def("isa", [] {
    const char *name = ow_isa();
    check(name ? OW_OK : OW_VALUE_ERROR);
    return name;
  });
}
