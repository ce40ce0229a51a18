// What the binding knows of NumPy and torch. Python hands it over; no header of theirs is used.
#ifndef OPWRIGHT_NATIVE_FRAMEWORKS_H_
#define OPWRIGHT_NATIVE_FRAMEWORKS_H_

#include <vector>

#include "errors.h"

// Everything here is kept for good, since it may outlive the interpreter.
inline py::handle keep(py::object object) { return object.release(); }

struct Names {
  static py::handle of(const char *text) { return PyUnicode_InternFromString(text); }
  py::handle new_empty = of("new_empty");
  py::handle dlpack = of("__dlpack__");
  py::handle dtype_keyword = keep(py::make_tuple(of("dtype")));
  py::handle version_keyword = keep(py::make_tuple(of("max_version"))),
             version = keep(py::make_tuple(1, 0));
};

inline const Names &names() {
  static const Names interned;
  return interned;
}

template <class... Args>
py::object call(py::handle function, const Args &...args) {
  PyObject *stack[] = {nullptr, args.ptr()...};
  return own(PyObject_Vectorcall(function.ptr(), stack + 1, sizeof...(args), nullptr));
}

// A Python module, whose attributes the members of a derived struct keep.
struct Hooks {
  py::handle module;
  py::handle get(const char *name) const { return keep(module.attr(name)); }
};

// opwright._arrays. The first three are NumPy's, and `dtypes` is indexed by ow_dtype.
struct Arrays : Hooks {
  py::handle ndarray = get("ndarray"), dtypes = get("dtypes");
  py::handle empty_like = get("empty_like");
  py::handle allocate_other = get("allocate_other"), allocate_ordered = get("allocate_ordered");
  py::handle export_other = get("export_other"), adopt = get("adopt");
  py::handle mark_written = get("mark_written"), draw_seed = get("draw_seed");
  py::handle join_streams = get("join_streams"), synchronize = get("synchronize");
};

inline const DLPackExchangeAPI *exchange_api(py::handle capsule) {
  void *api = PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api");
  if (!api) throw py::error_already_set();
  return static_cast<const DLPackExchangeAPI *>(api);
}

// A library's current stream on a CUDA device.
inline void *work_stream(const DLPackExchangeAPI *api, int device) {
  void *stream = nullptr;
  if (api->current_work_stream(kDLCUDA, device, &stream)) throw py::error_already_set();
  return stream;
}

// opwright._torch.hooks
struct Torch : Hooks {
  py::handle tensor = get("tensor"), parameter = get("parameter"), dtypes = get("dtypes");
  py::handle empty_like = get("empty_like"), allocate_ordered = get("allocate_ordered");
  py::handle allocate_scratch = get("allocate_scratch"), release_scratch = get("release_scratch");
  py::handle forward_ad = get("forward_ad"), forward_level = get("forward_level");
  py::handle is_grad_enabled = get("is_grad_enabled"), increment_version = get("increment_version");
  py::handle is_inference_mode_enabled = get("is_inference_mode_enabled"),
             draw_seed = get("draw_seed");
  py::handle is_neg = keep(tensor.attr("is_neg")), is_inference = keep(tensor.attr("is_inference")),
             requires_grad = keep(tensor.attr("requires_grad"));
  std::vector<py::handle> interceptors;
  const DLPackExchangeAPI *exchange;

  explicit Torch(py::handle module) : Hooks{module} {
    for (py::handle asks : module.attr("interceptors")) interceptors.push_back(asks.inc_ref());
    exchange = exchange_api(tensor.attr("__dlpack_c_exchange_api__"));
  }

  bool is_plain(py::handle given) const {
    const py::handle type = py::type::handle_of(given);
    return type.is(tensor) || type.is(parameter);
  }

  bool is_tensor(py::handle given) const {
    return PyObject_TypeCheck(given.ptr(), reinterpret_cast<PyTypeObject *>(tensor.ptr()));
  }

  // Whether autograd, or a lazy negation, has a say in what is done with a plain tensor.
  bool is_watched(py::handle given) const {
    if (call(is_neg, given).ptr() == Py_True) return true;
    const descrgetfunc get = Py_TYPE(requires_grad.ptr())->tp_descr_get;
    return own(get(requires_grad.ptr(), given.ptr(), nullptr)).ptr() == Py_True &&
           call(is_grad_enabled).ptr() == Py_True;
  }

  bool is_frozen(py::handle given) const {
    return call(is_inference, given).ptr() == Py_True &&
           call(is_inference_mode_enabled).ptr() != Py_True;
  }

  // Whether a mode, autocast, a tracer, torch.func or forward mode wants to see every call.
  bool is_intercepting() const {
    for (py::handle asks : interceptors) {
      if (PyObject_IsTrue(call(asks).ptr())) return true;
    }
    return PyLong_AsLong(own(PyObject_GetAttr(forward_ad.ptr(), forward_level.ptr())).ptr()) >= 0;
  }
};

inline const Arrays *arrays;
inline const Torch *torch;  // null until torch is imported

#endif
