// The end of pass 7. A step has one core, so an expression such as dx * dx + dy * dy is two steps.
// If their cores walk alike, one kernel can compute both. The first step is then a *companion* of
// the second, its *leader*. Its value stays in registers if only the leader's epilogue reads it,
// and otherwise goes to its band as before.
//
// A companion stays a step of its stage, with its own reads and packed weights.
#pragma once

#include "loomtile/plan/readers.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Target, int Count, int Size>
constexpr void find_companions(const graph_view& graph, const link_list<Count>& links,
                               const reader_index<Count, Size>& readers, auto planned,
                               stage_list<Count>& stages) {
  int runs_in[Count + 1]{};  // by step: its leader, or itself
  const auto try_leader = [&](int number, int leader) {
    const step_links& own = links.of[number];
    staged_step& leading = stages.of[leader];
    if (links.of[leader].core < 0 || leading.is_companion ||
        leading.companion_count == max_window_companions ||
        graph[own.output].type->shape != graph[links.of[leader].output].type->shape)
      return;
    bool is_in_time = true;
    bool has_other_readers = false;
    readers.for_each(own.output, [&](int step, const step_read& read) {
      const bool is_in_epilogue = step == leader && read.node == own.output && !read.through_core &&
                                  graph[read.reader].op->kind == op_kind::elementwise;
      is_in_time = is_in_time && (is_in_epilogue || runs_in[step] > leader);
      has_other_readers = has_other_readers || !is_in_epilogue;
    });
    const bool has_same_input = own.has_input_of(links.of[leader]);
    // Both compute all that either must. What is stored may have no halo, so it must neither be one
    // of them nor feed them.
    bool follows_stored = false;
    for (int step = leader; step >= 0; step = stages.of[step].previous)
      follows_stored = follows_stored || stages.of[step].is_stored();
    if (!is_in_time || (has_other_readers && (!has_same_input || follows_stored)) ||
        !Target::can_accompany(planned(number), planned(leader), has_same_input))
      return;
    stages.of[number].is_companion = true;
    stages.of[number].stays_in_registers = !has_other_readers;
    leading.companions[leading.companion_count++] = number;
    runs_in[number] = leader;
  };

  for (int number = Count - 1; number >= 0; --number) {
    const staged_step& step = stages.of[number];
    runs_in[number] = number;
    if (links.of[number].core < 0 || step.is_stored() ||
        graph[links.of[number].output].type->element != dtype::f32)
      continue;
    for (int leader = step.last; leader > number && !step.is_companion;
         leader = stages.of[leader].previous)
      try_leader(number, leader);
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
