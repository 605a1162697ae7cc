// The part of a pipeline that does not depend on its types: it checks bindings, and keeps the
// constants and the workspace.
#pragma once

#include <span>
#include <utility>

#include "loomtile/exec/constants.hpp"
#include "loomtile/exec/workspace.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Data for one input or result of a run.
struct bound_node {
  int index = 0;
  bound_data data;
};

template <class Memory>
class run_state {
 public:
  run_state() = default;
  LOOMTILE_COMPACT run_state(const program& code, compile_data given,
                             const device_queue* queue = nullptr, constants_user then = {})
      : code_(&code),
        constants_(std::in_place, code, given, queue, then),
        tensors_(constants_->tensors()),
        packed_(constants_->packed()),
        accepted_(code.graph.size),
        moving_(code.graph.size),
        trial_(code.graph.size + code.graph.dropped),
        workspace_(code, given.memory) {
    make_first_room();
  }

  /// The copy is not `fitted_`, because its `tensors_` still point at the other's memory.
  LOOMTILE_COMPACT run_state(const run_state& other)
      : code_(other.code_),
        constants_(other.constants_),
        tensors_(other.tensors_),
        packed_(other.packed_),
        accepted_(other.accepted_),
        moving_(other.moving_),
        trial_(other.trial_),
        workspace_(other.workspace_) {}
  run_state(run_state&&) noexcept = default;
  run_state& operator=(const run_state& other) { return *this = run_state(other); }
  LOOMTILE_COMPACT run_state& operator=(run_state&& other) noexcept {
    code_ = other.code_;
    constants_ = std::move(other.constants_);
    tensors_ = std::move(other.tensors_);
    packed_ = std::move(other.packed_);
    workspace_ = std::move(other.workspace_);
    accepted_ = std::move(other.accepted_);
    trial_ = std::move(other.trial_);
    layouts_hold_ = other.layouts_hold_;
    fitted_ = other.fitted_;
    moving_ = std::move(other.moving_);
    moving_count_ = other.moving_count_;
    has_new_layouts_ = other.has_new_layouts_;
    return *this;
  }
  LOOMTILE_COMPACT ~run_state() = default;

  void reserve_threads(int threads) {
    require_contents();
    if (workspace_.serves(threads)) return;
    fitted_ = false;
    workspace_.widen(*code_, threads);
  }

  /// Checks the inputs' extents, and makes room for a run on them.
  LOOMTILE_COMPACT void reserve(std::span<const bound_node> inputs) {
    take_extents(inputs);
    make_room();
  }

  /// Valid after `reserve`.
  const extents& present_extents(int index) const { return tensors_[index].shape; }

  LOOMTILE_COMPACT extents extents_of(int index, std::span<const bound_node> inputs) const {
    require_contents();
    graph_view graph = code_->graph;
    graph.size += graph.dropped;
    for (int node = 0; node < graph.size; ++node)
      trial_[node].shape = node < tensors_.size() ? tensors_[node].shape : graph[node].type->shape;
    for (const bound_node& input : inputs) trial_[input.index].shape = extents_of_input(input);
    infer_extents(graph, trial_.data());
    return trial_[index].shape;
  }

  /// Later runs take `other`, which must be the same plan with other entry points. A profile uses
  /// this to time kernels.
  void use_program(const program& other) {
    code_ = &other;
    has_new_layouts_ = true;
  }

  index_t workspace_bytes() const { return workspace_.bytes(); }
  index_t constant_bytes() const { return constants_ ? constants_->bytes() : 0; }

 protected:
  /// Checks the data for each input and each result, and gives it to their tensors.
  void take_bindings(std::span<const bound_node> bound) {
    if (!has_accepted(bound)) accept_layouts(bound);
    for (const bound_node& node : bound) {
      accepted& own = accepted_[node.index];
      own.range =
          take_address(code_->graph, node.index, node.data, own.reach, tensors_[node.index]);
      if (code_->check_scale != nullptr && node.data.form != data_form::on_device &&
          is_input(node.index)) {
        const tensor_ref& tensor = tensors_[node.index];
        code_->check_scale(*code_, node.index,
                           node.data.form == data_form::flat ? tensor : node.data.tensor);
      }
      for (const bound_node* other = bound.data(); other != &node; ++other) {
        if (own.range.meets(accepted_[other->index].range)) require_apart(other->index, node.index);
      }
    }
    make_room();
  }

  /// While extents and strides stay, an alias moves only with its owner. To write the others again
  /// would also take them out of other threads' caches.
  void resolve_aliases() {
    if (std::exchange(has_new_layouts_, false) && code_->aliases != nullptr) {
      code_->aliases->resolve(*code_, tensors_.data(), aliases_of::variables);
      moving_count_ = code_->aliases->list_moving(*code_, tensors_.data(), moving_.data());
    }
    for (int i = 0; i < moving_count_; ++i) {
      const moving_alias& alias = moving_[i];
      tensors_[alias.node].data =
          static_cast<std::byte*>(tensors_[alias.owner].data) + alias.offset;
    }
  }

  /// Whether extents, strides or memory have changed since `resolve_aliases`.
  bool has_new_layouts() const { return has_new_layouts_; }
  void renew_layouts() { has_new_layouts_ = true; }

  const program& code() const { return *code_; }
  const workspace<Memory>& room() const { return workspace_; }
  workspace<Memory>& room() { return workspace_; }
  tensor_ref* tensors() { return tensors_.data(); }
  /// The stage that ends with this step.
  stage stage_at(int last, const device_queue* queue = nullptr) {
    return {*code_, tensors_.data(), last, packed_.data(), queue};
  }

  /// Whether the last run had these extents and strides.
  bool has_accepted(std::span<const bound_node> bound) const {
    bool same = layouts_hold_;
    for (const bound_node& node : bound) {
      const bound_data& last = accepted_[node.index].binding;
      same = same && last.form == node.data.form && last.tensor.shape == node.data.tensor.shape &&
             last.tensor.strides == node.data.tensor.strides;
    }
    return same;
  }

  extents extents_of_input(const bound_node& input) const {
    return checked_extents(code_->graph, input.index, code_->graph[input.index].type->shape,
                           input.data);
  }

  bool is_input(int index) const { return code_->graph[index].op->kind == op_kind::input; }
  void require_contents() const {
    if (!constants_) fail({"this pipeline was moved from"});
  }

 private:
  /// The last binding of an input or a result that passed the checks. A run with the same extents
  /// and strides need only check its addresses.
  struct accepted {
    bound_data binding;
    byte_reach reach;
    byte_range range;
  };

  LOOMTILE_COMPACT void accept_layouts(std::span<const bound_node> bound) {
    const graph_view& graph = code_->graph;
    layouts_hold_ = false;
    take_extents(bound);
    for (const auto& [index, binding] : bound) {
      tensor_ref& tensor = tensors_[index];
      checked_extents(graph, index, tensor.shape, binding);
      const byte_reach reach = take_strides(graph, index, binding, tensor);
      if (!is_input(index) && reach.above != 0 && may_overlap_itself(tensor)) {
        fail_at(graph, index,
                {"has the extents ", tensor.shape, " and the strides ", tensor.strides,
                 ", so its elements may overlap one another"});
      }
      accepted_[index].binding = binding;
      accepted_[index].reach = reach;
    }
    has_new_layouts_ = layouts_hold_ = true;
  }

  LOOMTILE_COMPACT void take_extents(std::span<const bound_node> inputs) {
    require_contents();
    for (const bound_node& input : inputs) {
      if (!is_input(input.index)) continue;
      const extents shape = extents_of_input(input);
      if (shape == tensors_[input.index].shape) continue;
      fitted_ = layouts_hold_ = false;
      tensors_[input.index].shape = shape;
    }
    if (!fitted_) infer_extents(code_->graph, tensors_.data());
  }

  void make_room() {
    if (fitted_) return;
    workspace_.fit(*code_, tensors_.data());
    has_new_layouts_ = fitted_ = true;
  }

  /// Allocates the workspace in `compile` if at most the batch is `dyn`, for a batch of one. A
  /// single kernel of direct convolutions never needs more than that, whatever the batch.
  LOOMTILE_COMPACT void make_first_room() {
    const graph_view& graph = code_->graph;
    for (int index = 0; index < graph.size; ++index) {
      const tensor_type& type = *graph[index].type;
      if (type.dyn_axes > 1) return;
      if (type.dyn_axes == 1) tensors_[index].shape[0] = 1;
    }
    workspace_.fit(*code_, tensors_.data());
  }

  /// Throws if two bound tensors overlap, unless both are inputs.
  LOOMTILE_COMPACT void require_apart(int result, int other) const {
    if (is_input(result)) std::swap(result, other);
    if (is_input(result)) return;
    const graph_view& graph = code_->graph;
    const tensor_ref& own = tensors_[result];
    const tensor_ref& others = tensors_[other];
    if (!share_bytes(own, accepted_[result].range, size_of(graph[result].type->element), others,
                     accepted_[other].range, size_of(graph[other].type->element))) {
      return;
    }
    fail_at(graph, result,
            {own.shape, ", of ", element_count(own.shape), " elements, overlaps ",
             title_of(graph, other), " ", others.shape, ", of ", element_count(others.shape),
             " elements. Give it memory of its own"});
  }

  const program* code_ = nullptr;
  shared_constant<constants<Memory>> constants_;
  table<tensor_ref> tensors_;
  table<const std::byte*> packed_;  ///< by step
  table<accepted> accepted_;        ///< by node
  table<moving_alias> moving_;
  mutable table<tensor_ref> trial_;  ///< so that `extents_of` need not allocate
  workspace<Memory> workspace_;
  bool layouts_hold_ = false;  ///< whether `accepted_` is valid for the present extents
  /// Whether all extents and the workspace are up to date with the inputs' extents.
  bool fitted_ = false;
  bool has_new_layouts_ = true;
  int moving_count_ = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
