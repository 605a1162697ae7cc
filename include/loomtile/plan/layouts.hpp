// Pass 6: picks one candidate for each step, and with it the layout of what the step stores.
#pragma once

#include "loomtile/plan/links.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Choice, int Count, int Size>
struct chosen_cores {
  Choice of[Count + 1];        ///< by step
  double cycles[Count + 1]{};  ///< by step: the estimate, or zero if the target has none
  bool channels_last[Size]{};  ///< by node; otherwise the last axis is the fastest
};

/// Each step minimises its own cost plus what its layout will cost the steps after it. That is
/// exact for a chain, and a good guess where branches meet.
template <class Choice, int Count, int Size>
class layout_chooser {
 public:
  constexpr layout_chooser(const graph_view& graph, const node_roles<Size>& roles,
                           const link_list<Count>& links,
                           const candidate_list<Choice>* const* candidates)
      : graph_(graph), roles_(roles), links_(links), candidates_(candidates) {}

  constexpr chosen_cores<Choice, Count, Size> choose() {
    for (int number = Count - 1; number >= 0; --number) first_writer_[owner_of(number)] = number;
    for (int number = Count - 1; number >= 0; --number) look_ahead(number);
    for (int number = 0; number < Count; ++number) decide(number);
    return result_;
  }

 private:
  struct outcome {
    double cost;
    bool channels_last;
  };

  constexpr int owner_of(int number) const { return roles_.of[links_.of[number].output].owner; }

  /// Whether the layout of a node's memory is the planner's to choose, and is not chosen yet.
  constexpr bool has_free_layout(int part) const {
    const int index = roles_.of[part].owner;
    const node_role& role = roles_.of[index];
    return graph_[index].type->rank() == 4 && !graph_[index].op->is_leaf() && !role.is_result &&
           !role.stays_planar && !graph_.is_offloaded(index) && !decided_[index];
  }

  /// The axis with stride 1, assuming that the caller's tensors are dense.
  constexpr int unit_axis(int index, bool channels_last) const {
    return roles_.of[index].fastest_axis[channels_last ? 1 : 0];
  }
  constexpr int unit_axis(int index) const {
    return unit_axis(index, result_.channels_last[roles_.of[index].owner]);
  }

  /// Whether a tensor whose fastest axis is `unit` serves a kernel that wants `wanted`.
  constexpr bool suits(int index, int unit, int wanted) const {
    if (wanted < 0 || wanted == unit) return true;
    const tensor_type& type = *graph_[index].type;
    return type.rank() == 4 && (type[1] == 1 || (type[2] == 1 && type[3] == 1));
  }

  /// Calls `visit(node, penalty)` for each read whose speed depends on the layout.
  constexpr void for_each_read(int number, const candidate_for<Choice>& candidate,
                               auto visit) const {
    const step_links& links = links_.of[number];
    if (links.operand_count > 0) visit(links.operands[0], candidate.read_penalty);
    for (int i = 0; i < links.epilogue_operand_count; ++i) {
      const tensor_type& operand = *graph_[links.epilogue_operands[i]].type;
      if (operand.rank() == graph_[links.output].type->rank())
        visit(links.epilogue_operands[i], candidate.write_penalty);
    }
  }

  /// With an output whose fastest axis is `unit`.
  constexpr double cost_of(const candidate_for<Choice>& candidate, int output, int unit) const {
    return candidate.cost +
           (suits(output, unit, candidate.unit_axis) ? 0 : candidate.write_penalty);
  }

  /// The cost of a candidate and of all that follows, with the better layout for its output.
  constexpr outcome onward(int number, const candidate_for<Choice>& candidate) const {
    const int output = links_.of[number].output;
    if (!has_free_layout(output)) return {cost_of(candidate, output, unit_axis(output)), false};
    const double planar = cost_of(candidate, output, unit_axis(output, false));
    const double channels_last =
        cost_of(candidate, output, unit_axis(output, true)) + regret_[owner_of(number)];
    return {planar <= channels_last ? planar : channels_last, channels_last < planar};
  }

  constexpr void look_ahead(int number) {
    const candidate_list<Choice>& candidates = *candidates_[number];
    double onward_cost[2]{};
    for (int i = 0; i < candidates.count; ++i)
      onward_cost[i] = onward(number, candidates.list[i]).cost;
    for_each_read(number, candidates.list[0], [&](int read, double /*penalty*/) {
      if (!has_free_layout(read)) return;
      double best[2] = {1e300, 1e300};
      for (int i = 0; i < candidates.count; ++i) {
        const candidate_for<Choice>& candidate = candidates.list[i];
        const bool is_operand = links_.of[number].operands[0] == read;
        for (int last = 0; last < 2; ++last) {
          const double penalty = is_operand ? candidate.read_penalty : candidate.write_penalty;
          const double cost =
              onward_cost[i] +
              (suits(read, unit_axis(read, last == 1), candidate.unit_axis) ? 0 : penalty);
          if (cost < best[last]) best[last] = cost;
        }
      }
      regret_[roles_.of[read].owner] += best[1] - best[0];
    });
    if (first_writer_[owner_of(number)] != number) add_writers_regret(number);
  }

  /// Where steps write the parts of a concatenation, the first chooses the layout for all.
  constexpr void add_writers_regret(int number) {
    const candidate_list<Choice>& candidates = *candidates_[number];
    const int output = links_.of[number].output;
    double best[2] = {1e300, 1e300};
    for (int i = 0; i < candidates.count; ++i) {
      for (int last = 0; last < 2; ++last) {
        const double cost = cost_of(candidates.list[i], output, unit_axis(output, last == 1));
        if (cost < best[last]) best[last] = cost;
      }
    }
    regret_[owner_of(number)] += best[1] - best[0];
  }

  constexpr void decide(int number) {
    const candidate_list<Choice>& candidates = *candidates_[number];
    outcome best{};
    for (int i = 0; i < candidates.count; ++i) {
      const candidate_for<Choice>& candidate = candidates.list[i];
      outcome trial = onward(number, candidate);
      for_each_read(number, candidate, [&](int read, double penalty) {
        if (!suits(read, unit_axis(read), candidate.unit_axis)) trial.cost += penalty;
      });
      if (i > 0 && trial.cost >= best.cost) continue;
      best = trial;
      result_.of[number] = candidate.choice;
      result_.cycles[number] = candidate.cost;
    }
    const int owner = owner_of(number);
    if (!std::exchange(decided_[owner], true)) result_.channels_last[owner] = best.channels_last;
  }

  const graph_view& graph_;
  const node_roles<Size>& roles_;
  const link_list<Count>& links_;
  const candidate_list<Choice>* const* candidates_;
  double regret_[Size]{};     ///< how much more later steps cost if a node is channels-last
  int first_writer_[Size]{};  ///< the step, for a node that owns its memory
  bool decided_[Size]{};
  chosen_cores<Choice, Count, Size> result_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
