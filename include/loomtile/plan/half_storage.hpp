// The end of pass 2: finds the tensors of f32 whose elements lie in memory as f16 or bf16. Kernels
// round them as they store them, and widen them as they load them, so no node changes its type.
#pragma once

#include "loomtile/plan/roles.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether an operator reads this operand through the target's own loads. Weights are packed, and
/// formulas, users' operators and operators' own kernels take tensors as they are declared.
constexpr bool can_read_halves(const op_info& op, int place) {
  if (op.kind == op_kind::elementwise) return true;
  return op.is_built_in && op.kind != op_kind::formula && !op.kernels.on_cuda &&
         (place == 0 || !has_weights(op.form));
}

constexpr bool is_widening_cast(const graph_view& graph, int index) {
  const graph_node& node = graph[index];
  return node.op->arity == 1 && is_half(graph[node.operands[0]].type->element) &&
         node.type->element == dtype::f32 && node.op->is("cast");
}

template <int Size>
class half_storage {
 public:
  constexpr half_storage(const graph_view& graph, const resolved_directives<Size>& directives,
                         node_roles<Size>& roles)
      : graph_(graph), directives_(directives), roles_(roles) {}

  /// `is_offered` says whether the target has such tensors.
  constexpr void decide(bool is_offered) {
    if (is_offered && !graph_.is_partitioned) {
      survey_memories();
      fold_widening_casts();
      obey_directives();
    }
    for (int index = 0; index < Size && roles_.error.empty(); ++index) {
      const settings& own = directives_.of[index];
      if (own.allows(setting::storage, roles_.of[index].stored_as)) continue;
      roles_.error = about(own.as_directive(setting::storage), graph_[index]);
      roles_.error.add({is_offered ? obstacle(index) : "it is for target::cuda", ". Drop it"});
    }
  }

 private:
  /// What is known of the nodes that lie in one owner's memory.
  struct memory {
    bool needs_floats = false;
    bool feeds_core = false;
    bool feeds_layer = false;
    bool is_decided = false;
  };

  constexpr int owner(int index) const { return roles_.of[index].owner; }

  constexpr void survey_memories() {
    for (int index = 0; index < Size; ++index) {
      const op_info& op = *graph_[index].op;
      if (op.kernels.on_cuda) memories_[owner(index)].needs_floats = true;
      for (int place = 0; place < op.arity && !roles_.of[index].is_folded; ++place) {
        memory& read = memories_[owner(graph_[index].operands[place])];
        read.needs_floats = read.needs_floats || !can_read_halves(op, place);
        read.feeds_core = read.feeds_core || op.kind != op_kind::elementwise;
        read.feeds_layer = read.feeds_layer || has_weights(op.form);
      }
    }
  }

  /// Why a node's memory must hold its own element type. It is empty if it need not.
  constexpr std::string_view obstacle(int index) const {
    const node_role& role = roles_.of[owner(index)];
    if (graph_[index].type->element != dtype::f32) return "the tensor does not hold f32";
    if (graph_.is_partitioned) return "a partition keeps its tensors as they are declared";
    if (role.is_result || graph_[owner(index)].op->is_leaf())
      return "the tensor lies in the caller's memory, where only a cast changes its type";
    if (role.is_constant) return "the tensor depends on params alone";
    if (role.stored_as != dtype::f32) return "the tensor shares memory that has another type";
    return memories_[owner(index)].needs_floats
               ? "it is read as weights, by a formula or by a user's operator, or meets a kernel "
                 "that takes only f32"
               : "";
  }

  /// A `cast<float>` of 16 bits that a core reads becomes a view of its operand.
  constexpr void fold_widening_casts() {
    bool has_folded = false;
    for (int index = 0; index < Size; ++index) {
      const graph_node& node = graph_[index];
      if (!memories_[index].feeds_core || !is_widening_cast(graph_, index) ||
          !obstacle(index).empty() || directives_.of[index].given != 0 ||
          directives_.demands_storing(index))
        continue;
      node_role& role = roles_.of[index];
      has_folded = role.is_folded = true;
      role.alias = alias_kind::view_of_operand;
      role.base = node.operands[0];
    }
    if (has_folded) follow_views(graph_, roles_.of);
  }

  constexpr void obey_directives() {
    const auto obey = [&](const settings& asked, int index) {
      if (!asked.has(setting::storage) || memories_[index].is_decided) return;
      memories_[index].is_decided = true;
      if (obstacle(index).empty())
        roles_.of[index].stored_as = static_cast<dtype>(asked[setting::storage]);
    };
    for (int index = 0; index < Size; ++index) obey(directives_.of[index], owner(index));
    for (int index = 0; index < Size; ++index) {
      if (memories_[index].feeds_layer && owner(index) == index)
        obey(directives_.everywhere, index);
    }
    for (node_role& role : roles_.of) role.stored_as = roles_.of[role.owner].stored_as;
  }

  const graph_view& graph_;
  const resolved_directives<Size>& directives_;
  node_roles<Size>& roles_;
  memory memories_[Size]{};  ///< by owner
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
