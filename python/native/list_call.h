// One call of an image operator on a list of images.
#ifndef OPWRIGHT_NATIVE_LIST_CALL_H_
#define OPWRIGHT_NATIVE_LIST_CALL_H_

#include <deque>
#include <memory_resource>

#include "call.h"

class ListCall {
 public:
  // `rows` has a tuple for each image: its arguments, then its `out`. With `stacks` the results are
  // one tensor, and the first row has the `out` of them all.
  ListCall(const ow_op *op, const py::list &rows, bool stacks, bool may_defer)
      : op_(op), stacks_(stacks), memory_((rows.size() + 1) * (sizeof(Call) + 64) + 1024) {
    for (py::handle row : rows) {
      if (!PyTuple_Check(row.ptr()) || PyTuple_GET_SIZE(row.ptr()) != op->param_count + 1)
        raise(PyExc_TypeError, std::string(op->name) + ": wrong number of arguments");
      const int position = calls_.size();
      deferred |=
          calls_.emplace_back(op, &PyTuple_GET_ITEM(row.ptr(), 0), may_defer, position).deferred;
    }
    if (calls_.empty()) raise(PyExc_ValueError, std::string(op->name) + ": the list is empty");
  }

  bool deferred = false;

  // Nothing is allocated until every image is valid.
  void prepare() {
    ow_call *previous = nullptr;
    double bytes = 0;
    for (Call &each : calls_) {
      check(ow_plan_next(&each.call_, previous, op_, each.args_));
      previous = &each.call_;
      bytes += each.new_bytes();
    }
    if (!stacks_ || !first().out_) first().expect_room_for(bytes);
    if (stacks_) return share_one_result();
    for (Call &each : calls_) {
      each.allocate_results();
      outputs_.insert(outputs_.end(), each.outputs_, each.outputs_ + op_->output_count);
    }
  }

  bool on_cuda() const { return calls_.front().on_cuda(); }
  bool is_tiny() const { return false; }

  void add_to(Owners &owners) const {
    for (const Call &each : calls_) each.add_to(owners);
  }

  // Needs no GIL.
  ow_status run(ow_launcher launcher, void *stream) {
    return ow_run(&first().call_, outputs_.data(), launcher, stream);
  }

  ow_status invoke(ow_launcher launcher, void *stream) const {
    const ow_item_reader read = [](const void *list, int64_t k, ow_value *args) {
      const ListCall &self = *static_cast<const ListCall *>(list);
      std::copy_n(self.calls_[k].args_, self.op_->param_count, args);
      const int count = self.op_->output_count;
      for (int r = 1; r < count; r++)
        args[self.op_->param_count + r - 1].tensor = self.outputs_[k * count + r];
      return self.outputs_[k * count];
    };
    return ow_invoke_list(op_, this, calls_.size(), read, launcher, stream);
  }

  py::object results() const {
    if (stacks_) return calls_.front().results();
    py::list all;
    for (const Call &each : calls_) all.append(each.results());
    return all;
  }

 private:
  Call &first() { return calls_.front(); }

  static py::list sizes(const int64_t *shape, int from, int ndim) {
    py::list all;
    for (int d = from; d < ndim; d++) all.append(shape[d]);
    return all;
  }

  ow_spec stacked_spec() {
    ow_spec whole = first().call_.specs[0];
    whole.shape[0] = 0;
    for (const Call &each : calls_) {
      const ow_spec &own = each.call_.specs[0];
      if (!std::equal(own.shape + 1, own.shape + own.ndim, whole.shape + 1)) {
        Subject{op_, op_->params, each.position_}.refuse(
            PyExc_ValueError,
            py::str("gives a result of shape {}, and those before it {}; the results are one "
                    "batch, so their sizes and channels must agree")
                .format(sizes(own.shape, 1, own.ndim), sizes(whole.shape, 1, whole.ndim)));
      }
      whole.shape[0] += own.shape[0];
    }
    return whole;
  }

  // Each image's output is its part of the first's result tensor.
  void share_one_result() {
    const ow_spec whole = stacked_spec();
    Tensor &result = first().tensors_[op_->input_count];
    const Subject subject = {op_, op_->params + op_->param_count};
    if (!first().out_) result.read_result(subject, first().tensors_[0].allocate(whole, false));
    const DLTensor &view = result.view;
    if (view.ndim != whole.ndim || !std::equal(view.shape, view.shape + view.ndim, whole.shape)) {
      subject.refuse(PyExc_ValueError, py::str("has shape {}; the result has shape {}")
                                           .format(sizes(view.shape, 0, view.ndim),
                                                   sizes(whole.shape, 0, whole.ndim)));
    }
    const int64_t step =
        view.strides ? view.strides[0] : whole.shape[1] * whole.shape[2] * whole.shape[3];
    int64_t start = 0;
    for (Call &each : calls_) {
      DLTensor &part = parts_.emplace_back(view);
      part.shape = each.call_.specs[0].shape;
      part.data = static_cast<char *>(view.data) + start * step * (view.dtype.bits / 8);
      start += part.shape[0];
      outputs_.push_back(&part);
    }
  }

  const ow_op *op_;
  bool stacks_;
  // One block, which malloc keeps for the next list. Thousands of small ones would go back to the
  // system, and faulting them in again takes longer than small images do.
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::deque<Call> calls_{&memory_};  // a deque moves nothing, and calls point into themselves
  std::deque<DLTensor> parts_;
  std::vector<const DLTensor *> outputs_;
};

#endif
