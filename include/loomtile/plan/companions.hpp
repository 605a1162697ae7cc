// The end of pass 7. A step has one core, so an expression such as dx * dx + dy * dy is two steps,
// and one passes its value to the epilogue of the other. If their cores walk alike, one kernel can
// compute both and pass that value in registers. The first step is then a *companion* of the
// second.
//
// A companion stays a step of its stage, with its own reads and packed weights.
#pragma once

#include "loomtile/plan/readers.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

template <class Target, int Count, int Size>
constexpr void find_companions(const graph_view& graph, const link_list<Count>& links,
                               const reader_index<Count, Size>& readers, auto planned,
                               stage_list<Count>& stages) {
  for (int number = Count - 1; number >= 0; --number) {
    const step_links& own = links.of[number];
    if (own.core < 0 || stages.of[number].is_stored()) continue;
    int host = -1;
    bool suits = true;
    readers.for_each(own.output, [&](int step, const step_read& read) {
      suits = suits && (host < 0 || host == step) && read.node == own.output &&
              graph[read.reader].op->kind == op_kind::elementwise && !read.through_core;
      host = step;
    });
    if (!suits || host < 0 || links.of[host].core < 0) continue;
    staged_step& hosting = stages.of[host];
    const tensor_type& value = *graph[own.output].type;
    if (hosting.is_companion || hosting.companion_count == max_companions ||
        value.element != dtype::f32 || value.shape != graph[links.of[host].output].type->shape ||
        !Target::can_accompany(planned(number), planned(host), own.has_input_of(links.of[host])))
      continue;
    stages.of[number].is_companion = true;
    hosting.companions[hosting.companion_count++] = number;
  }
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
