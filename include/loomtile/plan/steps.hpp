// Pass 3: groups nodes into steps.
#pragma once

#include "loomtile/plan/roles.hpp"
#include "loomtile/plan/step_list.hpp"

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
    for (int index = 0; index < Size; ++index) {
      for (int i = 0; !is_elementwise(index) && i < graph_[index].op->arity; ++i)
        drafts_[graph_[index].operands[i]].is_read_whole = true;
    }
    for (int index = 0; index < Size; ++index) {
      drafts_[index].follows_tuned_core = follows_tuned_core(index);
      drafts_[index].nearest_core = nearest_core(index);
      drafts_[index].cheap_chain = cheap_chain(index);
      drafts_[index].is_outer = is_outer(index);
    }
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
  /// The most steps that recompute one value, and the most operators that each spends on it.
  static constexpr int most_copies = 4;
  static constexpr int longest_cheap_chain = 3;

  /// What is known of a node while steps form. Until they are numbered, a step goes by its last
  /// node, its root.
  struct draft {
    int root = -1;               ///< of this node's step
    int readers[most_copies]{};  ///< the roots of its element-wise consumers' steps
    int reader_count = 0;        ///< it goes on counting once `readers` is full
    int cheap_chain = 0;         ///< the operators that recomputing it takes; zero if too costly
    int next = -1;               ///< in its step
    int nearest_core = -1;
    bool is_read_whole = false;  ///< by an operator that is not element-wise
    bool is_outer = false;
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
    return graph_[index].op->kind == op_kind::elementwise && !roles_.of[index].is_folded;
  }

  constexpr bool follows_tuned_core(int index) const {
    const graph_node& node = graph_[index];
    bool follows = node.op->form != pattern::none;
    for (int i = 0; is_elementwise(index) && i < node.op->arity; ++i)
      follows = follows || drafts_[node.operands[i]].follows_tuned_core;
    return follows && runs_in_lanes(graph_, node);
  }

  /// The last of the tuned cores that only this node reads, through element-wise operators. It is
  /// the one that a step takes.
  constexpr int nearest_core(int index) const {
    const graph_node& node = graph_[index];
    if (!is_elementwise(index)) return node.op->form != pattern::none ? index : -1;
    int last = -1;
    for (int i = 0; i < node.op->arity; ++i) {
      const int operand = node.operands[i];
      if (drafts_[operand].nearest_core > last && roles_.of[operand].uses == 1 &&
          graph_[operand].type->shape == node.type->shape)
        last = drafts_[operand].nearest_core;
    }
    return last;
  }

  /// Where two layers meet, the first must be stored. Bytes take less room than its sums would.
  constexpr bool is_best_stored_as_bytes(int index, int root) const {
    const int core = drafts_[index].nearest_core;
    return is_byte(graph_[index].type->element) && core >= 0 && core < drafts_[root].nearest_core &&
           !demands(core, placement::fuse) && !demands(index, placement::fuse);
  }

  /// A cheap value is a few quick operators away from one tensor that is in memory anyway.
  constexpr int cheap_chain(int index) const {
    const graph_node& node = graph_[index];
    if (!node.op->is_cheap || roles_.of[index].is_constant) return 0;
    int source = -1;
    for (int i = 0; i < node.op->arity; ++i) {
      if (graph_[node.operands[i]].type->shape != node.type->shape) continue;
      if (source >= 0 && source != node.operands[i]) return 0;
      source = node.operands[i];
    }
    if (source < 0) return 1;
    const draft& before = drafts_[source];
    if (before.cheap_chain > 0)
      return before.cheap_chain < longest_cheap_chain ? before.cheap_chain + 1 : 0;
    return graph_[source].op->is_leaf() || roles_.of[source].is_folded || before.is_read_whole ? 1
                                                                                               : 0;
  }

  /// An *outer* value is made by cheap operators from tensors that are all smaller, as a causal
  /// mask is from its row and column numbers. It costs less to compute than to store. A directive
  /// is for loops of its own.
  constexpr bool is_outer(int index) const {
    const graph_node& node = graph_[index];
    bool is = node.op->is_cheap && directives_.of[index].given == 0;
    for (int i = 0; is && i < node.op->arity; ++i) {
      is = graph_[node.operands[i]].type->shape != node.type->shape ||
           drafts_[node.operands[i]].is_outer;
    }
    return is;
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
           !roles_.of[index].is_border && !graph_.is_offloaded(index);
  }

  /// What keeps a node out of every consumer's kernel.
  constexpr stored_because own_obstacle(int index) const {
    if (roles_.of[index].is_result) return stored_because::result;
    if (drafts_[index].feeds_run && roles_.of[index].is_constant) return stored_because::constant;
    if (graph_[index].op->kernels.on_cpu || graph_[index].op->kernels.on_cuda)
      return stored_because::own_kernel;
    if (drafts_[index].crosses_border) return stored_because::region_border;
    if (directives_.demands_storing(index)) return stored_because::scheduled;
    return fuses_ ? stored_because::it_is_not : stored_because::target_never_fuses;
  }

  constexpr stored_because obstacle_to_joining(int index, int root) const {
    const draft& step = drafts_[root];
    const extents& shape = graph_[index].type->shape;
    if (shape != graph_[root].type->shape &&
        !(drafts_[index].is_outer && shape.rank() == graph_[root].type->rank()))
      return stored_because::broadcast;
    if ((step.follows_tuned_core && !runs_in_lanes(graph_, graph_[index])) ||
        (drafts_[index].follows_tuned_core && !step.follows_tuned_core))
      return stored_because::epilogue_is_scalar;
    if (is_elementwise(index)) {
      if (is_best_stored_as_bytes(index, root)) return stored_because::core_taken;
      return step.epilogue_operands + graph_[index].op->arity > max_epilogue_operands
                 ? stored_because::epilogue_full
                 : stored_because::it_is_not;
    }
    // A pool of wide integers has vectors only if it has no epilogue.
    if (graph_[index].op->form == pattern::pooling && !runs_in_lanes(graph_, graph_[index]) &&
        !directives_.demands_fusion(index))
      return stored_because::epilogue_is_scalar;
    const bool takes_core =
        step.core < 0 || (demands(index, placement::fuse) && !demands(step.core, placement::fuse));
    return takes_core ? stored_because::it_is_not : stored_because::core_taken;
  }

  /// Gives each step that reads a cheap value a copy of its operator, if all have room.
  constexpr bool recompute(int index) {
    const draft& value = drafts_[index];
    settings demanded = directives_.of[index];
    demanded.clear(setting::placement);
    bool can = value.cheap_chain > 0 && demanded.given == 0 && value.reader_count > 0 &&
               value.reader_count <= most_copies && copies_ + value.reader_count <= Size;
    for (int i = 0; can && i < value.reader_count; ++i)
      can = obstacle_to_joining(index, value.readers[i]) == stored_because::it_is_not;
    if (!can) return false;
    for (int i = 0; i < value.reader_count; ++i)
      drafts_[value.readers[i]].epilogue_operands += graph_[index].op->arity;
    copies_ += value.reader_count;
    return result_.of[index].is_recomputed = true;
  }

  constexpr void place(int index) {
    const draft& value = drafts_[index];
    stored_because cause = own_obstacle(index);
    result_.of[index].is_cheap = value.cheap_chain > 0;
    if (cause == stored_because::it_is_not && value.obstacle != stored_because::it_is_not) {
      recompute(index);
      cause = value.obstacle;
    } else if (cause == stored_because::it_is_not && value.reader_count > 1) {
      if (recompute(index)) return;
      cause = stored_because::shared;
    } else if (cause == stored_because::it_is_not) {
      cause = obstacle_to_joining(index, value.readers[0]);
    }
    const int root = cause == stored_because::it_is_not ? value.readers[0] : index;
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
      if (roles_.of[index].is_border && i > 0 && graph_[operand_index].op->kind == op_kind::literal)
        continue;
      if (!is_elementwise(index)) {
        const op_kind kind = graph_[index].op->kind;
        operand.obstacle = kind == op_kind::reindexing ? stored_because::reindexed
                           : kind == op_kind::choice   ? stored_because::chosen
                                                       : stored_because::feeds_core;
        continue;
      }
      const draft& own = drafts_[index];
      if (own.root >= 0) add_reader(operand, own.root);
      for (int copy = 0; result_.of[index].is_recomputed && copy < own.reader_count; ++copy)
        add_reader(operand, own.readers[copy]);
    }
  }

  static constexpr void add_reader(draft& value, int root) {
    for (int i = 0; i < value.reader_count && i < most_copies; ++i) {
      if (value.readers[i] == root) return;
    }
    if (value.reader_count < most_copies) value.readers[value.reader_count] = root;
    ++value.reader_count;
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
      result_.steps[result_.count++] = {step.core, step.pool, index};
    }
    int heads[Size]{};  // by step: its first node, plus one
    for (int index = Size - 1; index >= 0; --index) {
      const int root = drafts_[index].root;
      if (root < 0) continue;
      const int last = drafts_[root].continues_in < 0 ? root : drafts_[root].continues_in;
      const int number = result_.of[index].step = result_.of[last].step;
      drafts_[index].next = std::exchange(heads[number], index + 1) - 1;
    }
    for (int number = 0, listed = 0; number < result_.count; ++number) {
      step_nodes& step = result_.steps[number];
      step.first_member = listed;
      for (int index = heads[number] - 1; index >= 0; index = drafts_[index].next)
        list_member(number, {index, drafts_[drafts_[index].root].continues_in >= 0});
      listed += step.member_count;
    }
  }

  /// Adds a node to its step, after any operands that the step recomputes and has not listed yet.
  constexpr void list_member(int number, step_member member) {
    const graph_node& node = graph_[member.node];
    for (int i = 0; is_elementwise(member.node) && i < node.op->arity; ++i) {
      if (!result_.of[node.operands[i]].is_recomputed) continue;
      const step_member copy{node.operands[i], member.precedes_pool};
      bool is_listed = false;
      for (const step_member& listed : result_.members_of(number))
        is_listed = is_listed || listed == copy;
      if (!is_listed) list_member(number, copy);
    }
    step_nodes& step = result_.steps[number];
    result_.members[step.first_member + step.member_count++] = member;
  }

  const graph_view& graph_;
  const resolved_directives<Size>& directives_;
  const node_roles<Size>& roles_;
  bool fuses_;
  stored_because (*obstacle_to_fusing_)(const pool_fusion&);
  int copies_ = 0;  ///< of recomputed nodes
  draft drafts_[Size];
  step_list<Size> result_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
