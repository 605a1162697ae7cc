// Which steps read the memory of each computed tensor, once prologues are part of their readers.
#pragma once

#include "loomtile/plan/links.hpp"
#include "loomtile/plan/reads.hpp"
#include "loomtile/plan/stages.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Whether a step's reason for storing its value is only that its consumers' steps cannot take it.
constexpr bool may_pass_on(stored_because cause) {
  return cause != stored_because::result && cause != stored_because::scheduled &&
         cause != stored_because::target_never_fuses && cause != stored_because::constant &&
         cause != stored_because::chosen && cause != stored_because::region_border &&
         cause != stored_because::own_kernel;
}

template <int Count, int Size>
class reader_index {
 public:
  constexpr reader_index(const graph_view& graph, const node_roles<Size>& roles,
                         const link_list<Count>& links)
      : graph_(graph), roles_(roles), links_(links) {
    for (int index = 0; index < Size; ++index) {
      const graph_node& node = graph[index];
      if (roles.of[index].is_history) is_needed_whole_[index] = true;
      if (node.op->kind == op_kind::choice) is_needed_whole_[owner(node.operands[0])] = true;
      for (int i = 0; graph.is_partitioned && i < node.op->arity; ++i) {
        if (graph.region_of(node.operands[i]) != graph.region_of(index))
          is_needed_whole_[owner(node.operands[i])] = true;
      }
    }
  }

  /// Whether something other than a step reads it: a condition, another region, or the next run of
  /// a stream.
  constexpr bool is_needed_whole(int index) const { return is_needed_whole_[owner(index)]; }

  /// An element-wise step becomes a prologue if each of its readers can compute it, and there is
  /// only one of those or it is cheap.
  template <class Problem, class Choice>
  constexpr void find_prologues(const step_list<Size>& steps,
                                const problem_list<Problem, Count>& problems,
                                const chosen_cores<Choice, Count, Size>& cores,
                                stage_list<Count>& stages) const {
    int takers[Size]{};
    bool is_loaded[Size]{};
    for (int number = 0; number < Count; ++number) {
      for_each_read(graph_, links_.of, number, -1, [&](const step_read& read) {
        const bool takes = cores.of[number].takes_prologue &&
                           read.reader == links_.of[number].core && read.place == 0 &&
                           only_reorders_axes(read.node);
        if (takes) ++takers[owner(read.node)];
        if (!takes) is_loaded[owner(read.node)] = true;
      });
    }
    for (int number = 0; number < Count; ++number) {
      const int value = owner(links_.of[number].operands[0]);
      const int before = cores.of[number].takes_prologue ? steps.of[value].step : -1;
      if (before < 0 || takers[value] == 0 || is_loaded[value] || is_needed_whole(value)) continue;
      staged_step& prologue = stages.of[before];
      const bool fits_lanes =
          problems.of[before].in_lanes || cores.of[number].core == core_kind::generic;
      if (links_.of[before].core >= 0 || cores.of[before].lanes == 0 || !fits_lanes ||
          roles_.of[value].is_constant || problems.of[before].demanded.given != 0 ||
          !may_pass_on(prologue.stored) || (takers[value] > 1 && !steps.of[value].is_cheap))
        continue;
      stages.of[number].producer = stages.of[number].prologue = before;
      if (value != links_.of[number].operands[0])
        stages.of[number].prologue_view = links_.of[number].operands[0];
      prologue.is_prologue = true;
      prologue.stored = stored_because::it_is_not;
      prologue.last = number;
    }
  }

  /// Call it once the prologues are known, and before `for_each`.
  constexpr void list_readers(const stage_list<Count>& stages) {
    for (int number = Count - 1; number >= 0; --number) {
      if (stages.of[number].is_prologue) continue;
      for_each_read(graph_, links_.of, number, stages.of[number].prologue,
                    [&](const step_read& read) {
                      const int memory = owner(read.node);
                      if (graph_[memory].op->is_leaf() || roles_.of[memory].is_constant) return;
                      if (count_ == capacity) {
                        is_needed_whole_[memory] = true;
                      } else {
                        entries_[count_] = {read, number, firsts_[memory]};
                        firsts_[memory] = ++count_;
                      }
                    });
    }
  }

  /// Calls `visit(step, read)` for each read that sees the value `written`.
  constexpr void for_each(int written, auto visit) const {
    for (int at = firsts_[owner(written)]; at > 0; at = entries_[at - 1].next) {
      const entry& each = entries_[at - 1];
      if (sees(roles_.of, each.read.node, written)) visit(each.step, each.read);
    }
  }

 private:
  static constexpr int capacity = 3 * Size;

  struct entry {
    step_read read;
    int step;
    int next;  ///< this and `firsts_` count from 1
  };

  constexpr int owner(int index) const { return roles_.of[index].owner; }

  /// Whether a node is all of its owner, but for the order of the axes and those of extent 1.
  constexpr bool only_reorders_axes(int index) const {
    for (; roles_.of[index].alias == alias_kind::view_of_operand; index = roles_.of[index].base) {
      const access_map map = access_of(graph_, index, 0);
      if (!map.is_invertible() || map.is_in_order) return false;
    }
    return index == owner(index);
  }

  const graph_view& graph_;
  const node_roles<Size>& roles_;
  const link_list<Count>& links_;
  bool is_needed_whole_[Size]{};  ///< this and `firsts_`: by owner
  int firsts_[Size]{};
  entry entries_[capacity]{};
  int count_ = 0;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
