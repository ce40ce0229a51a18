// Statuses and wrong arguments, as Python exceptions.
#ifndef OPWRIGHT_NATIVE_ERRORS_H_
#define OPWRIGHT_NATIVE_ERRORS_H_

#include <pybind11/pybind11.h>

#include <cstring>
#include <string>

#include "opwright/op.h"

namespace py = pybind11;

[[noreturn]] inline void raise(PyObject *type, const std::string &message) {
  // A message may be cut off in the middle of a character.
  PyErr_SetObject(type, py::reinterpret_steal<py::object>(
                            PyUnicode_DecodeUTF8(message.data(), message.size(), "replace"))
                            .ptr());
  throw py::error_already_set();
}

inline void check(ow_status status) {
  if (status == OW_OK) return;
  if (PyErr_Occurred()) throw py::error_already_set();  // from a callback, which knows the cause
  raise(status == OW_TYPE_ERROR     ? PyExc_TypeError
        : status == OW_VALUE_ERROR  ? PyExc_ValueError
        : status == OW_MEMORY_ERROR ? PyExc_MemoryError
                                    : PyExc_RuntimeError,
        ow_last_error());
}

// Takes over the result of a C API call.
inline py::object own(PyObject *result) {
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

// Whose value is being read.
struct Subject {
  const ow_op *op;
  const ow_param *param;
  int position = -1;  // in a list of images

  [[noreturn]] void refuse(PyObject *type, const std::string &problem) const {
    const std::string image =
        position < 0 ? "" : "image " + std::to_string(position) + " of the list: ";
    raise(type, std::string(op->name) + ": " + image + param->name + " " + problem);
  }

  [[noreturn]] void refuse_type(py::handle given, const char *supported) const {
    PyErr_Clear();
    refuse(PyExc_TypeError, std::string("is of type ") + Py_TYPE(given.ptr())->tp_name +
                                "; supported: " + supported);
  }
};

#endif
