// A Python tensor, seen as a DLPack tensor without a copy.
#ifndef OPWRIGHT_NATIVE_TENSOR_H_
#define OPWRIGHT_NATIVE_TENSOR_H_

#include <pybind11/numpy.h>

#include <algorithm>

#include "frameworks.h"

class Tensor {
 public:
  enum class Kind { torch, numpy, other };

  DLTensor view;
  py::object object;
  Kind kind = Kind::other;
  bool read_only = false;

  // False for a torch tensor without ordinary memory, such as a meta or a sparse one.
  [[nodiscard]] bool read(Subject subject, py::object given) {
    object = std::move(given);
    if (torch && torch->is_tensor(object)) return read_torch();
    kind = py::type::handle_of(object).is(arrays->ndarray) ? Kind::numpy : Kind::other;
    if (kind == Kind::numpy && read_numpy()) return true;
    if (kind == Kind::other && !PyObject_HasAttr(object.ptr(), names().dlpack.ptr())) {
      subject.refuse_type(object, "a torch tensor, a NumPy array, or an object with __dlpack__");
    }
    try {
      capsule_ = export_capsule();
    } catch (const py::error_already_set &error) {
      if (!error.matches(PyExc_Exception)) throw;
      const py::object dtype = py::getattr(object, "dtype", py::str("unknown"));
      subject.refuse(PyExc_TypeError,
                     py::str("has dtype {}, and cannot be shared through DLPack: {}")
                         .format(dtype, error.value()));
    }
    read_capsule(subject);
    return true;
  }

  // Reads a tensor that was allocated for a result.
  void read_result(Subject subject, py::object allocated) {
    if (read(subject, std::move(allocated))) return;
    subject.refuse(PyExc_RuntimeError,
                   "was allocated by torch without memory, as under a transform or a mode; call "
                   "the operator through torch.ops");
  }

  // A new tensor of the same kind and device. With `same_strides` it also has this one's dtype and
  // shape, and lies in memory as this one does.
  py::object allocate(const ow_spec &spec, bool same_strides) const {
    const ow_dtype dtype = ow_dtype_from_dlpack(spec.dtype);
    const py::handle numpy_dtype = PyTuple_GET_ITEM(arrays->dtypes.ptr(), dtype);
    if (kind == Kind::numpy && !numpy_dtype.is_none() &&
        (!same_strides || array().flags() & py::array::c_style)) {
      return py::array(py::reinterpret_borrow<py::dtype>(numpy_dtype),
                       py::array::ShapeContainer(spec.shape, spec.shape + spec.ndim));
    }
    if (same_strides && kind != Kind::other)
      return call(kind == Kind::torch ? torch->empty_like : arrays->empty_like, object);
    const py::tuple shape = tuple_of(spec.shape, spec.ndim);
    if (kind == Kind::torch) {
      PyObject *stack[] = {object.ptr(), shape.ptr(), PyTuple_GET_ITEM(torch->dtypes.ptr(), dtype)};
      return own(PyObject_VectorcallMethod(names().new_empty.ptr(), stack, 2,
                                           names().dtype_keyword.ptr()));
    }

    return call(arrays->allocate_other, object, shape, py::str(ow_dtype_name(dtype)));
  }

  // Likewise, with its dimensions ordered in memory as those of `model` are, if its kind allows.
  py::object allocate_in_order_of(const ow_spec &spec, const ow_tensor &model) const {
    const py::handle dtypes = kind == Kind::torch ? torch->dtypes : arrays->dtypes;
    const py::handle dtype = PyTuple_GET_ITEM(dtypes.ptr(), ow_dtype_from_dlpack(spec.dtype));
    if (kind == Kind::other || dtype.is_none()) return allocate(spec, false);
    return call(kind == Kind::torch ? torch->allocate_ordered : arrays->allocate_ordered, object,
                tuple_of(spec.shape, spec.ndim), dtype, tuple_of(model.shape, model.ndim),
                tuple_of(model.stride, model.ndim));
  }

  bool matches(const ow_spec &spec) const {
    return view.ndim == spec.ndim && view.dtype.code == spec.dtype.code &&
           view.dtype.bits == spec.dtype.bits &&
           std::equal(spec.shape, spec.shape + spec.ndim, view.shape);
  }

 private:
  static py::tuple tuple_of(const int64_t *items, int count) {
    py::tuple all(count);
    for (int k = 0; k < count; k++) PyTuple_SET_ITEM(all.ptr(), k, PyLong_FromLongLong(items[k]));
    return all;
  }

  py::array array() const { return py::reinterpret_borrow<py::array>(object); }

  // Several times as fast as DLPack. False for an unusual array, which that then takes or refuses.
  bool read_numpy() {
    const py::array given = array();
    const py::dtype type = given.dtype();
    PyObject *const *known = &PyTuple_GET_ITEM(arrays->dtypes.ptr(), 0);
    const int dtype = std::find(known, known + OW_DTYPE_COUNT, type.ptr()) - known;
    if (dtype == OW_DTYPE_COUNT || given.ndim() > USUAL_RANK) return false;
    const DLDataType element = ow_dtype_to_dlpack(ow_dtype(dtype));
    const int shift = __builtin_ctz(element.bits / 8);
    for (int d = 0; d < given.ndim(); d++) {
      shape_[d] = given.shape()[d], strides_[d] = given.strides()[d] >> shift;
      if (strides_[d] << shift != given.strides()[d]) return false;
    }
    view = {const_cast<void *>(given.data()),
            {kDLCPU, 0},
            int(given.ndim()),
            element,
            shape_,
            strides_};
    read_only = !given.writeable();
    return true;
  }

  py::object export_capsule() const {
    if (kind == Kind::numpy) {
      PyObject *stack[] = {object.ptr(), names().version.ptr()};
      PyObject *capsule =
          PyObject_VectorcallMethod(names().dlpack.ptr(), stack, 1, names().version_keyword.ptr());
      if (capsule) return own(capsule);
      PyErr_Clear();  // an older NumPy, or an error that the general way will raise again
    }
    return call(arrays->export_other, object);
  }

  [[nodiscard]] bool read_torch() {
    kind = Kind::torch;
    if (torch->exchange->dltensor_from_py_object_no_sync(object.ptr(), &view)) {
      PyErr_Clear();
      return false;
    }
    return has_storage() || std::count(view.shape, view.shape + view.ndim, 0);
  }

  // Where a storage has no memory, as that of torch's symbolic zeros, a view's address is only its
  // offset. Real addresses are seldom low enough to be worth the question.
  bool has_storage() const {
    const uintptr_t address = reinterpret_cast<uintptr_t>(view.data);
    if (address >> 40) return true;
    return address &&
           address != object.attr("storage_offset")().cast<uintptr_t>() * (view.dtype.bits / 8);
  }

  // The capsule is never marked as used, so dropping it releases the producer's memory.
  void read_capsule(Subject subject) {
    PyObject *capsule = capsule_.ptr();
    if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
      auto *managed = static_cast<DLManagedTensorVersioned *>(
          PyCapsule_GetPointer(capsule, "dltensor_versioned"));
      if (managed->version.major != 1)
        subject.refuse(PyExc_TypeError, "is of a later DLPack version; supported: 1");
      view = managed->dl_tensor;
      // A write to a copy would be lost.
      read_only = managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED);
    } else if (PyCapsule_IsValid(capsule, "dltensor")) {
      view = static_cast<DLManagedTensor *>(PyCapsule_GetPointer(capsule, "dltensor"))->dl_tensor;
    } else {
      subject.refuse(PyExc_TypeError, "has a __dlpack__ that gives no DLPack capsule");
    }
  }

  static constexpr int USUAL_RANK = 5;

  py::object capsule_;
  int64_t shape_[USUAL_RANK], strides_[USUAL_RANK];
};

#endif
