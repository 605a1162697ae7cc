// The end of pass 7. A norm or a softmax is a few reductions along some axes, with element-wise
// steps between and after them. Where a stage never cuts those axes, one kernel can take a few
// *rows* through all these steps while they are in the first-level cache. A row is the elements
// that one result of a reduction stands for.
//
// The steps of such a *row chain* are companions of the last (see companions.hpp). Its *last map*
// is that leader, or the step whose value the leader reduces. Each step has the shape of that map,
// or one value for each row.
#pragma once

#include "loomtile/plan/readers.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Target, int Count, int Size>
class row_chain_finder {
 public:
  constexpr row_chain_finder(const graph_view& graph, const node_roles<Size>& roles,
                             const step_list<Size>& steps,
                             const problem_list<typename Target::problem, Count>& problems,
                             const link_list<Count>& links,
                             const chosen_cores<typename Target::choice, Count, Size>& cores,
                             const reader_index<Count, Size>& readers, stage_list<Count>& stages)
      : graph_(graph),
        roles_(roles),
        steps_(steps),
        problems_(problems),
        links_(links),
        cores_(cores),
        readers_(readers),
        stages_(stages) {}

  /// The axes for a stage that ends with a step. They are those `guessed`, unless that would cut
  /// the rows of a chain which the step could lead, or narrow planes that are reduced across.
  constexpr image_axes axes_for(int number, const image_axes& guessed) const {
    const reduced_axes reduced = reduction_before(number);
    if (reduced.bits == 0) return guessed;
    const int fastest = fastest_axis(number);
    if (!reduced.reduces(fastest)) {
      const index_t width = shape_of(output_of(number))[fastest];
      const bool is_narrow = fastest == guessed[dim::w] && width != dyn && width < 32;
      return is_narrow && !cuts(guessed, reduced) ? image_axes{{-1, -1, guessed[dim::n], -1}}
                                                  : guessed;
    }
    if (!cuts(guessed, reduced) || !reads_well(number, fastest, reduced)) return guessed;
    image_axes kept{{-1, -1, -1, -1}};
    for (int axis = reduced.rank - 1; axis >= 0; --axis) {
      if (!reduced.reduces(axis)) kept[kept[dim::h] < 0 ? dim::h : dim::n] = axis;
    }
    return kept;
  }

  /// Whether a step should join the stage of a reader whatever the size of its value, since both
  /// could be in one chain.
  constexpr bool belongs_with(int number, int reader) const {
    if (!is_free(number) || !is_free(reader)) return false;
    const int rows = cores_.of[number].reduces ? number : reader;
    const int stage = stages_.of[reader].last;
    for (int leader = stage; cores_.of[rows].reduces && leader > rows;
         leader = stages_.of[leader].previous) {
      if (reduction_before(leader).bits != 0 && undoes(leader, rows)) return true;
    }
    return false;
  }

  /// Call it once the stages are formed.
  constexpr void find() {
    for (int leader = Count - 1; leader >= 0; --leader) {
      const int last_map = cores_.of[leader].reduces ? stages_.of[leader].previous : leader;
      if (last_map < 0 || !is_free(leader) || !can_end_chain(last_map)) continue;
      chain found{.leader = leader, .last_map = last_map, .tensors = tensors_of(leader)};
      if (last_map != leader && !start_with_pair(found)) continue;
      for (int number = stages_.of[last_map].previous; number >= 0 && found.size < max_companions;
           number = stages_.of[number].previous)
        try_to_add(number, found);
      if (found.reduced.bits != 0) adopt(found);
    }
  }

 private:
  static constexpr index_t longest_transposed_row = 256;

  struct chain {
    constexpr bool has(int step) const {
      bool found = step == leader;
      for (int i = 0; i < size; ++i) found = found || members[i] == step;
      return found;
    }

    int leader;
    int last_map;
    int tensors;
    int members[max_companions]{};  ///< from the last to run
    int size = 0;
    reduced_axes reduced{};
  };

  constexpr int output_of(int number) const { return links_.of[number].output; }
  constexpr const extents& shape_of(int node) const { return graph_[node].type->shape; }

  constexpr int fastest_axis_of(int node) const {
    const node_role& role = roles_.of[node];
    return role.fastest_axis[cores_.channels_last[role.owner] ? 1 : 0];
  }
  constexpr int fastest_axis(int number) const { return fastest_axis_of(output_of(number)); }

  static constexpr bool cuts(const image_axes& tiled, const reduced_axes& reduced) {
    const auto is_cut = [&](dim loop) { return tiled[loop] >= 0 && reduced.reduces(tiled[loop]); };
    return is_cut(dim::n) || is_cut(dim::c) || is_cut(dim::h);
  }

  /// Whether a step has the shape that a reduction reads, to which that one's value broadcasts.
  constexpr bool undoes(int number, int reduction) const {
    const extents& shape = shape_of(output_of(number));
    return shape_of(links_.of[reduction].operands[0]) == shape &&
           shape_of(output_of(reduction)).rank() == shape.rank();
  }

  /// The axes of a reduction that an element-wise step reads and undoes; otherwise none.
  constexpr reduced_axes reduction_before(int number) const {
    const step_links& links = links_.of[number];
    for (int i = 0; links.core < 0 && i < links.epilogue_operand_count; ++i) {
      const int before = steps_.of[links.epilogue_operands[i]].step;
      if (before >= 0 && cores_.of[before].reduces && undoes(number, before))
        return problems_.of[before].reduction;
    }
    return {};
  }

  /// Whether a step finds its rows along `axis`, or they are short enough to transpose a few at a
  /// time. Otherwise the reductions do better alone, with their vectors across the rows.
  constexpr bool reads_well(int number, int axis, const reduced_axes& reduced) const {
    const step_links& links = links_.of[number];
    const extents& shape = shape_of(links.core < 0 ? links.output : links.operands[0]);
    extents row;
    for (int each = 0; each < shape.rank(); ++each)
      row.push_back(reduced.reduces(each) ? shape[each] : 1);
    if (element_count(row) != dyn && element_count(row) <= longest_transposed_row) return true;
    bool is_along = true;
    for_each_read(
        graph_, links_.of, number, stages_.of[number].prologue, [&](const step_read& read) {
          is_along =
              is_along && (shape_of(read.node) != shape || fastest_axis_of(read.node) == axis);
        });
    return is_along;
  }

  constexpr bool is_free(int number) const {
    const staged_step& step = stages_.of[number];
    return !step.is_prologue && !step.is_companion &&
           (step.prologue < 0 || problems_.of[step.prologue].in_lanes) &&
           Target::can_join_row_chain(
               planned_step<typename Target::choice>{problems_.of[number], cores_.of[number]});
  }

  /// The kernel's vectors run along the axis that its output has adjacent. The parts of one band
  /// must all be cut alike, so it cannot be one of those.
  constexpr bool can_end_chain(int number) const {
    const staged_step& step = stages_.of[number];
    if (links_.of[number].core >= 0 || !is_free(number) ||
        (!step.is_stored() && roles_.of[output_of(number)].alias != alias_kind::none))
      return false;
    const int axis = cores_.of[number].vector_axis;
    const index_t length = shape_of(output_of(number))[axis];
    return axis == fastest_axis(number) && (length == dyn || length > cores_.of[number].lanes);
  }

  constexpr int tensors_of(int number) const {
    const int prologue = stages_.of[number].prologue;
    return 4 + links_.of[number].epilogue_operand_count +
           (prologue < 0 ? 0 : links_.of[prologue].epilogue_operand_count);
  }

  /// Whether a reduction's rows can be the chain's.
  constexpr bool reduces_rows(int number, const chain& found) const {
    const reduced_axes& own = problems_.of[number].reduction;
    const int axis = cores_.of[found.last_map].vector_axis;
    return undoes(found.last_map, number) && reads_well(number, axis, own) &&
           (found.reduced.bits == 0 || found.reduced.bits == own.bits) && own.reduces(axis) &&
           !cuts(stages_.of[found.last_map].axes, own);
  }

  /// Whether the chain reads a step's value as it lies, and whatever else reads it can wait. An
  /// element-wise step must feed another, or else its rows might differ in length from the
  /// leader's.
  constexpr bool is_read_in_time(int number, const chain& found) const {
    const int value = output_of(number);
    const bool is_stored = stages_.of[number].is_stored();
    if (is_stored && found.leader != found.last_map) return false;
    bool is_in_time = is_stored || roles_.of[value].alias == alias_kind::none;
    bool has_known_length = cores_.of[number].reduces;
    readers_.for_each(value, [&](int step, const step_read& read) {
      if (found.has(step)) {
        has_known_length = has_known_length || !cores_.of[step].reduces;
        is_in_time = is_in_time && read.node == value &&
                     !(read.through_core && stages_.of[step].prologue_view >= 0);
      } else {
        is_in_time = is_in_time && is_stored &&
                     (step > found.leader || stages_.of[step].last != stages_.of[number].last);
      }
    });
    return is_in_time && has_known_length;
  }

  /// A reduction leads a chain if later steps of the stage read its operand too. Both then compute
  /// the rows that either must, so they must be cut alike, and neither may be stored.
  constexpr bool start_with_pair(chain& found) const {
    const step_links& links = links_.of[found.leader];
    found.tensors += tensors_of(found.last_map);
    if (links.operands[0] != output_of(found.last_map) || stages_.of[found.leader].is_stored() ||
        stages_.of[found.last_map].is_stored() || found.tensors > max_row_chain_tensors ||
        roles_.of[links.output].alias != alias_kind::none || !reduces_rows(found.leader, found))
      return false;
    found.reduced = problems_.of[found.leader].reduction;
    for (const dim loop : tiled_dims) {
      const auto cut_axis = [&](int number) {
        const int axis = stages_.of[number].axes[loop];
        return axis < 0 || shape_of(links.output)[axis] == 1 ? -1 : axis;
      };
      if (cut_axis(found.leader) != cut_axis(found.last_map)) return false;
    }
    found.members[found.size++] = found.last_map;
    return true;
  }

  constexpr void try_to_add(int number, chain& found) const {
    if (!is_free(number) || found.tensors + tensors_of(number) > max_row_chain_tensors) return;
    const bool reduces = cores_.of[number].reduces;
    const bool fits = reduces ? !stages_.of[number].is_stored() && reduces_rows(number, found)
                              : shape_of(output_of(number)) == shape_of(output_of(found.last_map));
    if (!fits || !is_read_in_time(number, found)) return;
    if (reduces) found.reduced = problems_.of[number].reduction;
    found.tensors += tensors_of(number);
    found.members[found.size++] = number;
  }

  constexpr void adopt(const chain& found) {
    staged_step& leader = stages_.of[found.leader];
    keep_rows_whole(leader, found.reduced);
    int steps = 0;
    for (int number = leader.last; number >= 0; number = stages_.of[number].previous) ++steps;
    leader.is_one_loop = steps == 1 + found.size;
    for (int i = 0, next = found.leader; i < found.size; next = found.members[i++]) {
      const int number = leader.companions[leader.companion_count++] = found.members[i];
      staged_step& step = stages_.of[number];
      keep_rows_whole(step, found.reduced);
      step.is_companion = true;
      step.stays_in_registers = !step.is_stored() && number != found.last_map;
      if (cores_.of[next].reduces && !cores_.of[number].reduces &&
          links_.of[next].operands[0] == output_of(number)) {
        stages_.of[next].producer = number;
        step.is_paired = stages_.of[next].is_paired = true;
      }
    }
  }

  static constexpr void keep_rows_whole(staged_step& step, const reduced_axes& reduced) {
    step.is_in_row_chain = true;
    step.reduces_bands = false;
    if (step.axes[dim::w] >= 0 && reduced.reduces(step.axes[dim::w]))
      step.axes[dim::w] = step.buffer_axes[dim::w] = -1;
  }

  const graph_view& graph_;
  const node_roles<Size>& roles_;
  const step_list<Size>& steps_;
  const problem_list<typename Target::problem, Count>& problems_;
  const link_list<Count>& links_;
  const chosen_cores<typename Target::choice, Count, Size>& cores_;
  const reader_index<Count, Size>& readers_;
  stage_list<Count>& stages_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
