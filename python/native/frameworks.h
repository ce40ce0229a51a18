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

// opwright._arrays
struct Arrays {
  py::handle ndarray, empty, empty_like, dtypes;  // NumPy's; `dtypes` is indexed by ow_dtype
  py::handle export_other, allocate_other, allocate_ordered, adopt, mark_written;

  explicit Arrays(py::handle module)
      : ndarray(keep(module.attr("ndarray"))),
        empty(keep(module.attr("empty"))),
        empty_like(keep(module.attr("empty_like"))),
        dtypes(keep(module.attr("dtypes"))),
        export_other(keep(module.attr("export_other"))),
        allocate_other(keep(module.attr("allocate_other"))),
        allocate_ordered(keep(module.attr("allocate_ordered"))),
        adopt(keep(module.attr("adopt"))),
        mark_written(keep(module.attr("mark_written"))) {}
};

// opwright._torch.hooks
struct Torch {
  py::handle tensor, parameter, empty_like, dtypes, is_grad_enabled, increment_version, forward_ad;
  py::handle forward_level, allocate_ordered, is_inference_mode_enabled;
  py::handle is_neg = keep(tensor.attr("is_neg")), is_inference = keep(tensor.attr("is_inference")),
             requires_grad = keep(tensor.attr("requires_grad"));
  std::vector<py::handle> interceptors;
  const DLPackExchangeAPI *exchange;

  explicit Torch(py::handle module)
      : tensor(keep(module.attr("tensor"))),
        parameter(keep(module.attr("parameter"))),
        empty_like(keep(module.attr("empty_like"))),
        dtypes(keep(module.attr("dtypes"))),
        is_grad_enabled(keep(module.attr("is_grad_enabled"))),
        increment_version(keep(module.attr("increment_version"))),
        forward_ad(keep(module.attr("forward_ad"))),
        forward_level(keep(module.attr("forward_level"))),
        allocate_ordered(keep(module.attr("allocate_ordered"))),
        is_inference_mode_enabled(keep(module.attr("is_inference_mode_enabled"))) {
    for (py::handle asks : module.attr("interceptors")) interceptors.push_back(asks.inc_ref());
    py::object api = tensor.attr("__dlpack_c_exchange_api__");
    exchange = static_cast<const DLPackExchangeAPI *>(
        PyCapsule_GetPointer(api.ptr(), "dlpack_exchange_api"));
    if (!exchange) throw py::error_already_set();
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
