// The part of a pipeline that does not depend on its types: it checks bindings, keeps the workspace
// and launches the kernels.
#pragma once

#include <memory>
#include <span>
#include <utility>

#include "loomtile/exec/workspace.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Data for one input or result of a run.
struct bound_node {
  int index = 0;
  bound_data data;
  byte_range range{};  ///< filled in by the checks
};

class runner {
 public:
  runner() = default;
  LOOMTILE_COLD runner(const program& code, const bound_data* params)
      : code_(&code),
        constants_(std::make_shared<const constants>(code, params)),
        tensors_(constants_->tensors()),
        workspace_(code) {
    make_first_room();
  }

  runner(const runner& other)
      : code_(other.code_),
        constants_(other.constants_),
        tensors_(other.tensors_),
        workspace_(other.workspace_) {
  }  // `fitted_` is false, as `tensors_` point at other's memory
  runner(runner&&) noexcept = default;
  /// By value, because a vector that is moved into itself loses its elements.
  LOOMTILE_COLD runner& operator=(runner other) noexcept {
    code_ = other.code_;
    constants_ = std::move(other.constants_);
    tensors_ = std::move(other.tensors_);
    workspace_ = std::move(other.workspace_);
    fitted_ = other.fitted_;
    return *this;
  }
  LOOMTILE_COLD ~runner() = default;

  /// Checks the inputs' extents, and makes room for a run on them.
  void reserve(std::span<const bound_node> inputs) {
    take_extents(inputs);
    make_room();
  }

  /// Valid after `reserve`.
  const extents& present_extents(int index) const { return tensors_[index].shape; }

  extents extents_of(int index, std::span<const bound_node> inputs) const {
    require_contents();
    table<tensor_ref> tensors = tensors_;
    for (const bound_node& input : inputs) tensors[input.index].shape = extents_of_input(input);
    infer_extents(code_->graph, tensors.data());
    return tensors[index].shape;
  }

  /// `bound` holds each input, and then each result. Nothing is written until all are checked.
  LOOMTILE_NOINLINE void run(std::span<bound_node> bound) {
    require_contents();
    const graph_view& graph = code_->graph;
    const std::size_t input_count = bound.size() - static_cast<std::size_t>(graph.result_count);
    take_extents(bound.first(input_count));
    for (std::size_t place = 0; place < bound.size(); ++place) {
      bound_node& node = bound[place];
      tensor_ref& tensor = tensors_[node.index];
      if (place >= input_count) checked_extents(graph, node.index, tensor.shape, node.data);
      tensor = checked_tensor(graph, node.index, tensor.shape, node.data, node.range);
      if (place >= input_count) require_own_memory(node, bound.first(place));
    }
    make_room();
    resolve_aliases(*code_, tensors_.data());

    for (int number = 0; number < code_->step_count; ++number) {
      if (code_->timings[number].in_compile) continue;
      if (element_count(tensors_[code_->links[number].output].shape) == 0) continue;
      launch(*code_, tensors_.data(), number, constants_->packed(number), workspace_.scratch());
    }
  }

  index_t workspace_bytes() const { return workspace_.bytes(); }
  index_t constant_bytes() const { return constants_ ? constants_->bytes() : 0; }

 private:
  void require_contents() const {
    if (!constants_) fail({"this pipeline was moved from"});
  }

  extents extents_of_input(const bound_node& input) const {
    return checked_extents(code_->graph, input.index, code_->graph[input.index].type->shape,
                           input.data);
  }

  void take_extents(std::span<const bound_node> inputs) {
    require_contents();
    for (const bound_node& input : inputs) {
      const extents shape = extents_of_input(input);
      if (shape == tensors_[input.index].shape) continue;
      fitted_ = false;
      tensors_[input.index].shape = shape;
    }
    if (!fitted_) infer_extents(code_->graph, tensors_.data());
  }

  void make_room() {
    if (!fitted_) workspace_.fit(*code_, tensors_.data());
    fitted_ = true;
  }

  /// Where only the batch is `dyn`, the room for a batch of one is known already. A chain that is
  /// one kernel never needs more.
  void make_first_room() {
    const graph_view& graph = code_->graph;
    for (int index = 0; index < graph.size; ++index) {
      const tensor_type& type = *graph[index].type;
      if (type.dyn_axes > 1) return;
      if (type.dyn_axes == 1) tensors_[index].shape[0] = 1;
    }
    workspace_.fit(*code_, tensors_.data());
  }

  void require_own_memory(const bound_node& result, std::span<const bound_node> others) const {
    const graph_view& graph = code_->graph;
    const tensor_ref& tensor = tensors_[result.index];
    if (result.range.begin == result.range.end) return;
    if (result.data.form == data_form::shaped && may_overlap_itself(tensor)) {
      fail_at(graph, result.index,
              {"has the extents ", tensor.shape, " and the strides ", tensor.steps,
               ", so its elements may overlap one another"});
    }
    for (const bound_node& other : others) {
      const tensor_ref& others_tensor = tensors_[other.index];
      if (!result.range.meets(other.range) ||
          !share_bytes(tensor, result.range, size_of(graph[result.index].type->element),
                       others_tensor, other.range, size_of(graph[other.index].type->element))) {
        continue;
      }
      fail_at(graph, result.index,
              {tensor.shape, ", of ", element_count(tensor.shape), " elements, overlaps ",
               title_of(graph, other.index), " ", others_tensor.shape, ", of ",
               element_count(others_tensor.shape), " elements. Give it memory of its own"});
    }
  }

  const program* code_ = nullptr;
  std::shared_ptr<const constants> constants_;
  table<tensor_ref> tensors_;
  workspace workspace_;
  bool fitted_ = false;  ///< whether all extents and the workspace follow from the inputs' extents
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
