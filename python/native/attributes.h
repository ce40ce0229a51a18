// Arguments other than tensors.
#ifndef OPWRIGHT_NATIVE_ATTRIBUTES_H_
#define OPWRIGHT_NATIVE_ATTRIBUTES_H_

#include <forward_list>
#include <vector>

#include "errors.h"

// Reads values, and keeps the lists that they point to.
class Attributes {
 public:
  // Set by a symbolic number, which only torch's dispatcher can take.
  bool symbolic = false;

  ow_value read(Subject subject, py::handle given) {
    ow_value value = {};
    switch (subject.param->type) {
      case OW_INT: value.integer = integer(subject, given); break;
      case OW_FLOAT: value.real = real(subject, given); break;
      case OW_BOOL: value.integer = boolean(subject, given); break;
      case OW_CHOICE: value.text = text(subject, given); break;
      case OW_INTS: {
        const auto &items = list(subject, given, ints_, &Attributes::integer);
        value.ints = {items.data(), int64_t(items.size())};
        break;
      }
      default: {
        const auto &items = list(subject, given, floats_, &Attributes::real);
        value.floats = {items.data(), int64_t(items.size())};
      }
    }
    return value;
  }

 private:
  static bool is_named(py::handle given, const char *name) {
    return !strcmp(Py_TYPE(given.ptr())->tp_name, name);
  }

  // Converting one would fix its value for the whole trace.
  bool is_symbolic(py::handle given) {
    if (!is_named(given, "SymInt") && !is_named(given, "SymFloat")) return false;
    return symbolic = true;
  }

  int64_t integer(Subject subject, py::handle given) {
    if (!PyLong_CheckExact(given.ptr()) && is_symbolic(given)) return 0;
    PyObject *index = PyBool_Check(given.ptr()) ? nullptr : PyNumber_Index(given.ptr());
    if (!index)
      subject.refuse_type(given, subject.param->type == OW_INT ? "an integer" : "integers");
    int overflow;
    const int64_t value = PyLong_AsLongLongAndOverflow(own(index).ptr(), &overflow);
    if (overflow) subject.refuse(PyExc_ValueError, "is too large; supported: 64-bit integers");
    return value;
  }

  double real(Subject subject, py::handle given) {
    if (!PyFloat_CheckExact(given.ptr()) && is_symbolic(given)) return 0;
    const double value = PyFloat_AsDouble(given.ptr());
    if (value == -1 && PyErr_Occurred())
      subject.refuse_type(given, "a number in the range of float");
    return value;
  }

  static bool boolean(Subject subject, py::handle given) {
    if (!PyBool_Check(given.ptr()) && !is_named(given, "numpy.bool") &&
        !is_named(given, "numpy.bool_")) {
      subject.refuse_type(given, "True or False");
    }
    return PyObject_IsTrue(given.ptr());
  }

  static const char *text(Subject subject, py::handle given) {
    if (!PyUnicode_Check(given.ptr())) subject.refuse_type(given, "a string");
    Py_ssize_t size;
    const char *chars = PyUnicode_AsUTF8AndSize(given.ptr(), &size);
    PyErr_Clear();
    return chars && strlen(chars) == size_t(size) ? chars : "(not printable)";
  }

  // -1 for what is no sequence of numbers.
  static Py_ssize_t size_of(Subject subject, py::handle given) {
    const bool is_text = PyUnicode_Check(given.ptr()) || PyBytes_Check(given.ptr());
    const bool has_items = PySequence_Check(given.ptr()) && !is_text;
    const Py_ssize_t size = has_items ? PySequence_Size(given.ptr()) : -1;
    if (size < 0) PyErr_Clear();
    if (size > 1 << 16)
      subject.refuse(PyExc_ValueError,
                     "has " + std::to_string(size) + " items; supported: at most 65536");
    return size;
  }

  template <class T>
  const std::vector<T> &list(Subject subject, py::handle given,
                             std::forward_list<std::vector<T>> &kept,
                             T (Attributes::*item)(Subject, py::handle)) {
    const ow_param &param = *subject.param;
    std::vector<T> &items = kept.emplace_front();
    const Py_ssize_t size = size_of(subject, given);
    if (size < 0) {
      if (!param.repeats) subject.refuse_type(given, "a list or tuple of numbers");
      items.assign(param.repeats, (this->*item)(subject, given));
    }
    for (Py_ssize_t k = 0; k < size; k++) {
      const py::object entry = own(PySequence_GetItem(given.ptr(), k));
      const Py_ssize_t columns = param.columns ? size_of(subject, entry) : -1;
      if (columns < 0) {
        items.push_back((this->*item)(subject, entry));
      } else if (columns != param.columns || size * columns != param.length) {
        subject.refuse(PyExc_ValueError,
                       py::str("is {} x {}; expected {} x {}")
                           .format(size, columns, param.length / param.columns, param.columns));
      }
      for (Py_ssize_t c = 0; c < columns; c++)
        items.push_back((this->*item)(subject, own(PySequence_GetItem(entry.ptr(), c))));
    }
    return items;
  }

  std::forward_list<std::vector<int64_t>> ints_;
  std::forward_list<std::vector<double>> floats_;
};

#endif
