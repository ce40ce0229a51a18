// One call of an operator, from its Python arguments to its results.
#ifndef OPWRIGHT_NATIVE_CALL_H_
#define OPWRIGHT_NATIVE_CALL_H_

#include <sys/sysinfo.h>

#include "attributes.h"
#include "cuda.h"
#include "tensor.h"

inline bool takes_images(const ow_op *op) {
  return op->run == ow_run_image || op->run == ow_run_image_set;
}

class Call {
 public:
  // `given` holds the arguments in the schema's order, then `out`, in which None is a new tensor.
  // With `may_defer`, a call that torch's dispatcher must see is only checked for its types, and
  // `deferred` is set.
  Call(const ow_op *op, PyObject *const *given, bool may_defer, int position = -1)
      : op_(op), may_defer_(may_defer), position_(position) {
    int seed = -1;
    for (int p = 0, t = 0; p < op->param_count; p++) {
      const Subject subject = {op, &op->params[p], position};
      const bool is_tensor = subject.param->type == OW_TENSOR;
      if (given[p] == Py_None && subject.param->is_drawn) seed = p;
      else if (given[p] == Py_None && subject.param->optional)
        args_[p] = {.none = true, .tensor = nullptr};
      else if (is_tensor) args_[p] = {.none = false, .tensor = read(t, subject, given[p])};
      else args_[p] = attributes_.read(subject, given[p]);
      t += is_tensor;
    }
    if ((out_ = given[op->param_count]).is_none()) out_ = nullptr;
    else read_out();
    deferred |= attributes_.symbolic || (may_defer && any_torch_ && torch->is_intercepting());
    if (seed >= 0 && !deferred) {
      const py::object drawn =
          call(torch ? torch->draw_seed : arrays->draw_seed, tensors_[0].object);
      args_[seed] = attributes_.read({op, &op->params[seed], position}, drawn);
    }
  }

  bool deferred = false;

  // Validates the call, and allocates the results that `out` does not give.
  void prepare() {
    check(ow_plan(&call_, op_, args_));
    if (is_image()) expect_room_for(new_bytes());
    allocate_results();
  }

  bool on_cuda() const { return call_.device.device_type == kDLCUDA; }

  void add_to(Owners &owners) const {
    owners.device = call_.device.device_id;
    for (const Tensor *t = tensors_; t < tensors_ + op_->input_count + op_->output_count; t++) {
      // One on another device is refused before anything is launched.
      if (!t->object || t->view.device.device_type != kDLCUDA) continue;
      if (t->kind == Tensor::Kind::torch) owners.any_torch = true;
      else owners.others.push_back(t->object);
    }
  }

  // Needs no GIL.
  ow_status run(ow_launcher launcher, void *stream) {
    return ow_run(&call_, outputs_, launcher, stream);
  }
  ow_status invoke(ow_launcher launcher, void *stream) const {
    return ow_invoke(op_, args_, outputs_, launcher, stream);
  }

  // Below this, the work takes less time than getting the GIL back might.
  bool is_tiny() const {
    int64_t elements = 0;
    for (int t = 0; t < op_->input_count; t++)
      elements += call_.tensors[t].ndim < 0 ? 0 : ow_numel(&call_.tensors[t]);
    const ow_spec &spec = call_.specs[0];
    int64_t result = 1;
    for (int d = 0; d < spec.ndim; d++) result *= spec.shape[d];
    return elements + result < 4096 && !on_cuda();
  }

  py::object results() const {
    if (op_->output_count == 1) return finish(0);
    py::tuple all(op_->output_count);
    for (int k = 0; k < op_->output_count; k++) all[k] = finish(k);
    return all;
  }

 private:
  friend class ListCall;

  Subject result(int k) const { return {op_, &op_->params[op_->param_count + k], position_}; }

  // A result that is written in place goes by its argument's name.
  Subject blamed(int k) const {
    const int updated = result(k).param->updates - 1;
    if (updated < 0 || !tensors_[updated].object.is(tensors_[op_->input_count + k].object))
      return result(k);
    const ow_param *param = op_->params;
    for (int t = 0; param->type != OW_TENSOR || t++ != updated;) param++;
    return {op_, param, position_};
  }

  bool is_image() const { return takes_images(op_); }

  // What the first result takes of the host's memory, if it is to be allocated.
  double new_bytes() const {
    const ow_spec &spec = call_.specs[0];
    double bytes = out_ || on_cuda() ? 0 : spec.dtype.bits / 8;
    for (int d = 0; d < spec.ndim; d++) bytes *= spec.shape[d];
    return bytes;
  }

  // The system might grant more than it has, and end the process once the pages are written.
  void expect_room_for(double bytes) const {
    constexpr double GIB = 1 << 30;
    struct sysinfo system;
    if (bytes < GIB || sysinfo(&system)) return;
    const double memory = (double(system.totalram) + system.totalswap) * system.mem_unit;
    if (bytes <= memory) return;
    raise(
        PyExc_ValueError,
        py::str(
            "{}: the result would take {:.0f} GiB; supported: this machine's {:.0f} GiB of memory")
            .format(op_->name, bytes / GIB, memory / GIB));
  }

  void allocate_results() {
    for (int k = 0; k < op_->output_count; k++) {
      if (is_given_[k]) continue;
      tensors_[op_->input_count + k].read_result(result(k), allocate(k));
      outputs_[k] = &tensors_[op_->input_count + k].view;
    }
  }

  const DLTensor *read(int t, Subject subject, py::handle given) {
    if (torch && torch->is_tensor(given)) {
      any_torch_ = true;
      deferred |= may_defer_ && (!torch->is_plain(given) || torch->is_watched(given));
      if (deferred) return nullptr;
    }
    if (!tensors_[t].read(subject, py::reinterpret_borrow<py::object>(given))) {
      if (!may_defer_)
        subject.refuse(PyExc_TypeError, "has no strided memory; supported: dense tensors");
      deferred = true;
    }
    return &tensors_[t].view;
  }

  void read_out() {
    const int count = op_->output_count;
    const bool is_list = PyTuple_Check(out_.ptr()) || PyList_Check(out_.ptr());
    if (count > 1 && !(is_list && PySequence_Fast_GET_SIZE(out_.ptr()) == count)) {
      raise(PyExc_TypeError, std::string(op_->name) + ": out must be a tuple of " +
                                 std::to_string(count) + " tensors");
    }
    for (int k = 0; k < count; k++) {
      const int t = op_->input_count + k;
      const py::handle given = count > 1 ? PySequence_Fast_GET_ITEM(out_.ptr(), k) : out_.ptr();
      if (!(is_given_[k] = !given.is_none())) continue;
      outputs_[k] = read(t, result(k), given);
      // torch has the last word on writing to an inference tensor.
      if (may_defer_ && !deferred && tensors_[t].kind == Tensor::Kind::torch)
        deferred = torch->is_frozen(tensors_[t].object);
      if (tensors_[t].read_only)
        blamed(k).refuse(PyExc_ValueError, "is read-only; the result needs writable memory");
    }
  }

  py::object allocate(int k) const {
    const ow_spec &spec = call_.specs[k];
    const int t = result(k).param->lies_like - 1;
    if (t >= 0 && call_.tensors[t].ndim == spec.ndim && !ow_is_contiguous(&call_.tensors[t]))
      return tensors_[0].allocate_in_order_of(spec, call_.tensors[t]);
    const Tensor *model = same_strides_as(spec);
    return (model ? model : &tensors_[0])->allocate(spec, model);
  }

  // An elementwise result lies as its first input of that shape does, as in torch. Any other is
  // contiguous, and empty_like is then just the faster way to get it.
  const Tensor *same_strides_as(const ow_spec &spec) const {
    if (!op_->elementwise)
      return tensors_[0].matches(spec) && ow_is_contiguous(&call_.tensors[0]) ? tensors_ : nullptr;
    for (const Tensor *t = tensors_; t < tensors_ + op_->input_count; t++) {
      if (t->kind == tensors_[0].kind && t->kind != Tensor::Kind::other && t->matches(spec))
        return t;
    }
    return nullptr;
  }

  py::object finish(int k) const {
    const Tensor &tensor = tensors_[op_->input_count + k];
    if (is_given_[k] && tensor.kind == Tensor::Kind::torch)
      call(torch->increment_version, py::make_tuple(tensor.object));
    if (is_given_[k] && tensor.kind == Tensor::Kind::other)
      call(arrays->mark_written, tensor.object);
    if (is_given_[k] || tensors_[0].kind != Tensor::Kind::other) return tensor.object;
    return call(arrays->adopt, tensors_[0].object, tensor.object);
  }

  const ow_op *op_;
  bool may_defer_, any_torch_ = false;
  bool is_given_[OW_MAX_OUTPUTS] = {};  // by `out`
  int position_;
  py::handle out_;
  Attributes attributes_;
  Tensor tensors_[OW_MAX_TENSORS];
  ow_value args_[OW_MAX_PARAMS];
  const DLTensor *outputs_[OW_MAX_OUTPUTS];
  ow_call call_;
};

#endif
