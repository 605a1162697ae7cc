// Pass 3: groups nodes into steps. A step is a core, element-wise operators, a pool, and more
// element-wise operators, of which any may be absent. Only its last value is stored.
#pragma once

#include "loomtile/plan/roles.hpp"
#include "loomtile/plan/stored_because.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The most operands that one step's element-wise operators have between them.
inline constexpr int max_epilogue_operands = 32;

/// Whether a node can be computed in the vectors of any core. Those have lanes of 32 bits, some of
/// which hold no element. That rules out i64, and what a stray value could make fail: a division by
/// a tensor of integers, and a user's operator on other types than f32.
constexpr bool runs_in_lanes(const graph_view& graph, const graph_node& node) {
  const op_info& op = *node.op;
  const dtype result = node.type->element;
  bool all_float = result == dtype::f32;
  bool has_i64 = result == dtype::i64;
  for (int i = 0; i < op.arity; ++i) {
    all_float = all_float && graph[node.operands[i]].type->element == dtype::f32;
    has_i64 = has_i64 || graph[node.operands[i]].type->element == dtype::i64;
  }
  if (all_float || has_i64) return all_float;
  if (op.kind == op_kind::elementwise || op.kind == op_kind::literal)
    return op.is_built_in && (!op.divides || graph[node.operands[1]].type->rank() == 0);
  const bool is_narrow = !is_floating(result) && size_of(result) <= 2;
  return has_weights(op.form) || (op.keeps_order && is_narrow && !op.window.is_dilated());
}

struct step_nodes {
  int core = -1;   ///< absent where the step is all element-wise
  int pool = -1;   ///< a pool in the epilogue
  int first = -1;  ///< the first node; `node_fate::next` leads to the others
  int root = -1;   ///< the last node, whose value is stored
};

struct node_fate {
  int step = -1;  ///< -1 for inputs, params, folded re-indexings and most literals
  int next = -1;
  bool precedes_pool = false;  ///< it comes before the pool in its step
  stored_because stored = stored_because::it_is_not;
};

template <int Size>
struct step_list {
  step_nodes steps[Size];  ///< in an order in which they can run
  int count = 0;
  node_fate of[Size];
};

/// A pool that could join a convolution's epilogue.
struct pool_fusion {
  const op_info& convolution;
  const tensor_type& weights;
  const window_spec& pool;
  const tensor_type& pooled;  ///< the pool's operand
  const settings& algorithm;  ///< the convolution's directives, or else those for every node
  bool demanded;
  bool gathers;  ///< it is a stencil
};

template <int Size>
class step_builder {
 public:
  constexpr step_builder(const graph_view& graph, const resolved_directives<Size>& directives,
                         const node_roles<Size>& roles, bool fuses,
                         stored_because (*obstacle_to_fusing)(const pool_fusion&))
      : graph_(graph),
        directives_(directives),
        roles_(roles),
        fuses_(fuses),
        obstacle_to_fusing_(obstacle_to_fusing) {}

  constexpr step_list<Size> build() {
    set_defaults(drafts_);
    set_defaults(result_.of);
    for (int index = 0; index < Size; ++index)
      drafts_[index].follows_tuned_core = follows_tuned_core(index);
    for (int index = Size - 1; index >= 0; --index) {
      if (needs_step(index)) place(index);
      tell_operands(index);
    }
    for (int index = 0; index < Size; ++index) {
      if (graph_[index].op->form == pattern::pooling && !graph_.is_offloaded(index))
        join_pool(index);
    }
    number_steps();
    return result_;
  }

 private:
  /// What is known of a node while steps form. Until they are numbered, a step goes by its last
  /// node, its root.
  struct draft {
    int root = -1;           ///< of this node's step
    int wanted_by = -1;      ///< the root of its element-wise consumers' step
    bool feeds_run = false;  ///< a consumer is not constant
    bool crosses_border = false;
    bool follows_tuned_core = false;  ///< through element-wise operators with vector forms
    stored_because obstacle = stored_because::it_is_not;  ///< why a consumer cannot take it in
    int core = -1;  ///< this and the rest describe the step, and are set in its root
    int pool = -1;
    int epilogue_operands = 0;
    int continues_in = -1;  ///< the root of the pool's step that this one became part of
  };

  constexpr bool is_elementwise(int index) const {
    return graph_[index].op->kind == op_kind::elementwise;
  }

  constexpr bool follows_tuned_core(int index) const {
    const graph_node& node = graph_[index];
    bool follows = node.op->form != pattern::none;
    for (int i = 0; is_elementwise(index) && i < node.op->arity; ++i)
      follows = follows || drafts_[node.operands[i]].follows_tuned_core;
    return follows && runs_in_lanes(graph_, node);
  }

  constexpr bool demands(int index, placement where) const {
    return directives_.of[index].is(setting::placement, where);
  }

  constexpr bool needs_step(int index) const {
    // Epilogues take a literal as it is. It needs a step only if a core reads it as a tensor.
    if (graph_[index].op->kind == op_kind::literal) {
      return drafts_[index].obstacle != stored_because::it_is_not;
    }
    return !graph_[index].op->is_leaf() && !roles_.of[index].is_folded &&
           !graph_.is_offloaded(index);
  }

  /// What keeps a node out of every consumer's kernel.
  constexpr stored_because own_obstacle(int index) const {
    if (roles_.of[index].is_result) return stored_because::result;
    if (drafts_[index].feeds_run && roles_.of[index].is_constant) return stored_because::constant;
    if (graph_[index].op->kernels.on_cpu || graph_[index].op->kernels.on_cuda)
      return stored_because::own_kernel;
    if (drafts_[index].crosses_border) return stored_because::region_border;
    if (demands(index, placement::materialize) ||
        (directives_.everywhere.is(setting::placement, placement::materialize) &&
         !demands(index, placement::fuse))) {
      return stored_because::scheduled;
    }
    return fuses_ ? drafts_[index].obstacle : stored_because::target_never_fuses;
  }

  constexpr stored_because obstacle_to_joining(int index, int root) const {
    const draft& step = drafts_[root];
    if (graph_[index].type->shape != graph_[root].type->shape) return stored_because::broadcast;
    if ((step.follows_tuned_core && !runs_in_lanes(graph_, graph_[index])) ||
        (drafts_[index].follows_tuned_core && !step.follows_tuned_core))
      return stored_because::epilogue_is_scalar;
    if (is_elementwise(index)) {
      return step.epilogue_operands + graph_[index].op->arity > max_epilogue_operands
                 ? stored_because::epilogue_full
                 : stored_because::it_is_not;
    }
    const bool takes_core =
        step.core < 0 || (demands(index, placement::fuse) && !demands(step.core, placement::fuse));
    return takes_core ? stored_because::it_is_not : stored_because::core_taken;
  }

  constexpr void place(int index) {
    stored_because cause = own_obstacle(index);
    if (cause == stored_because::it_is_not) {
      cause = obstacle_to_joining(index, drafts_[index].wanted_by);
    }
    const int root = cause == stored_because::it_is_not ? drafts_[index].wanted_by : index;
    result_.of[index].stored = cause;
    drafts_[index].root = root;

    draft& step = drafts_[root];
    if (is_elementwise(index) || graph_[index].op->is_leaf()) {
      step.epilogue_operands += graph_[index].op->arity;
      return;
    }
    if (const int ousted = step.core; ousted >= 0) {
      drafts_[ousted].root = drafts_[ousted].core = ousted;
      result_.of[ousted].stored = stored_because::core_taken;
    }
    step.core = index;
  }

  constexpr void tell_operands(int index) {
    for (int i = 0; i < graph_[index].op->arity; ++i) {
      const int operand_index = graph_[index].operands[i];
      draft& operand = drafts_[operand_index];
      operand.feeds_run = operand.feeds_run || !roles_.of[index].is_constant;
      operand.crosses_border =
          operand.crosses_border || graph_.region_of(operand_index) != graph_.region_of(index);
      if (graph_.is_offloaded(index)) continue;
      if (!is_elementwise(index)) {
        const op_kind kind = graph_[index].op->kind;
        operand.obstacle = kind == op_kind::reindexing ? stored_because::reindexed
                           : kind == op_kind::choice   ? stored_because::chosen
                                                       : stored_because::feeds_core;
      } else if (operand.wanted_by < 0) {
        operand.wanted_by = drafts_[index].root;
      } else if (operand.wanted_by != drafts_[index].root && !graph_[operand_index].op->is_leaf()) {
        operand.obstacle = stored_because::shared;
      }
    }
  }

  /// Moves a pool, with what follows it, into the epilogue of the convolution before it.
  constexpr void join_pool(int pool) {
    const int operand = graph_[pool].operands[0];
    stored_because& cause = result_.of[operand].stored;
    if (cause != stored_because::feeds_core) return;
    draft& before = drafts_[operand];
    draft& after = drafts_[drafts_[pool].root];
    if (before.core < 0 || before.pool >= 0 ||
        graph_[before.core].op->form != pattern::convolution) {
      return;
    }
    if (roles_.of[operand].uses > 1) {
      cause = stored_because::shared;
    } else if (!runs_in_lanes(graph_, graph_[pool]) && before.follows_tuned_core &&
               !directives_.demands_fusion(operand)) {
      cause = stored_because::epilogue_is_scalar;
    } else if (before.epilogue_operands + after.epilogue_operands > max_epilogue_operands) {
      cause = stored_because::epilogue_full;
    } else {
      const graph_node& core = graph_[before.core];
      const settings& own = directives_.of[before.core];
      cause = obstacle_to_fusing_(
          {*core.op, *graph_[core.operands[1]].type, graph_[pool].op->window, *graph_[operand].type,
           own.has(setting::algorithm) ? own : directives_.everywhere,
           directives_.demands_fusion(operand), graph_[pool].op->has_functor});
    }
    if (cause != stored_because::it_is_not) return;
    before.continues_in = drafts_[pool].root;
    after.core = before.core;
    after.pool = pool;
  }

  constexpr void number_steps() {
    for (int index = 0; index < Size; ++index) {
      const draft& step = drafts_[index];
      if (step.root != index || step.continues_in >= 0) continue;
      result_.of[index].step = result_.count;
      result_.steps[result_.count++] = {step.core, step.pool, -1, index};
    }
    for (int index = Size - 1; index >= 0; --index) {
      int root = drafts_[index].root;
      if (root < 0) continue;
      node_fate& fate = result_.of[index];
      fate.precedes_pool = drafts_[root].continues_in >= 0;
      if (fate.precedes_pool) root = drafts_[root].continues_in;
      fate.step = result_.of[root].step;
      fate.next = result_.steps[fate.step].first;
      result_.steps[fate.step].first = index;
    }
  }

  const graph_view& graph_;
  const resolved_directives<Size>& directives_;
  const node_roles<Size>& roles_;
  bool fuses_;
  stored_because (*obstacle_to_fusing_)(const pool_fusion&);
  draft drafts_[Size];
  step_list<Size> result_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
