// Pass 8: says where each value lives, and for how long.
#pragma once

#include <cstdint>

#include "loomtile/plan/reads.hpp"
#include "loomtile/plan/stages.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

enum class residence : std::uint8_t {
  nowhere,     ///< in registers, a row buffer, or the memory of its `base`
  caller,      ///< an input or a result
  workspace,   ///< from `first_step` to `last_step` of a run
  rolling,     ///< a stream's history, whose address moves on with each run
  persistent,  ///< a constant that each run reads
  transient    ///< a constant that only `compile` reads, from `first_step` to `last_step`
};

struct buffer_plan {
  /// Whether it has another address in each run.
  constexpr bool moves() const { return home == residence::caller || home == residence::rolling; }

  residence home = residence::nowhere;
  alias_kind alias = alias_kind::none;
  bool channels_last = false;
  int base = -1;
  int first_step = -1;
  int last_step = -1;
  branch needed_in{};
  dtype stored_as = dtype::f32;
  bool is_constant = false;
  bool is_passed_on = false;  ///< from step to step within a stage, and so never stored
  bool is_scale = false;      ///< it is a quantisation scale, or a factor of one
};

enum class packing : std::uint8_t { none, in_compile, each_run };

/// When a step does its work.
struct step_timing {
  bool in_compile = false;
  packing weights = packing::none;
};

template <int Count, int Size>
struct buffer_list {
  buffer_plan of[Size];
  step_timing timings[Count + 1];
  bool packs_each_run = false;  ///< whether any step does
  bool folds = false;           ///< whether any step runs in `compile`
  bool has_aliases = false;
  bool has_scales = false;
};

/// The step before which the offloaded region that holds `index` is called.
template <int Count>
constexpr int turn_of_call(const link_list<Count>& links, int index) {
  int number = 0;
  while (number < Count && links.of[number].output < index) ++number;
  return number;
}

/// The node that has the memory in which `index` lives.
constexpr int owner_of(const buffer_plan* buffers, int index) {
  while (buffers[index].alias != alias_kind::none) index = buffers[index].base;
  return index;
}

template <class Choice, int Count, int Size>
constexpr buffer_list<Count, Size> plan_buffers(const graph_view& graph,
                                                const node_roles<Size>& roles,
                                                const link_list<Count>& links,
                                                const chosen_cores<Choice, Count, Size>& cores,
                                                const stage_list<Count>& stages) {
  buffer_list<Count, Size> result;
  for (int index = 0; index < Size; ++index) {
    const node_role& role = roles.of[index];
    buffer_plan& buffer = result.of[index];
    buffer = {residence::nowhere, role.alias, cores.channels_last[index], role.base};
    buffer.needed_in = role.needed_in;
    buffer.stored_as = role.stored_as;
    buffer.is_constant = role.is_constant;
    result.has_aliases = result.has_aliases || role.alias != alias_kind::none;
    if (role.is_result || graph[index].op->kind == op_kind::input) buffer.home = residence::caller;
    if (role.is_history) buffer.home = residence::rolling;
  }

  for (int index = Size - 1; index >= 0; --index) {
    const graph_node& node = graph[index];
    if (node.op->has_scale) result.has_scales = result.of[node.operands[1]].is_scale = true;
    if (!result.of[index].is_scale) continue;
    const bool multiplies = node.op->is("multiply");
    for (int i = 0; (multiplies || node.op->kind == op_kind::reindexing) && i < node.op->arity;
         ++i) {
      const access_map map = access_of(graph, index, i);
      if (!map.is_slice && !map.is_measured) result.of[node.operands[i]].is_scale = true;
    }
  }

  const auto touch = [&](int index, int time, bool in_compile) {
    const int owner = owner_of(result.of, index);
    buffer_plan& buffer = result.of[owner];
    if (buffer.is_passed_on) return;
    if (buffer.first_step < 0 || time < buffer.first_step) buffer.first_step = time;
    if (time > buffer.last_step) buffer.last_step = time;
    if (buffer.moves() || buffer.home == residence::persistent) return;
    buffer.home = !roles.of[owner].is_constant ? residence::workspace
                  : in_compile                 ? residence::transient
                                               : residence::persistent;
  };
  const auto touch_conditions = [&](int index, int time) {
    for (; !roles.of[index].needed_in.is_whole(); index = roles.of[index].needed_in.choice)
      touch(graph[roles.of[index].needed_in.choice].operands[0], time, false);
  };

  for (int number = 0; number < Count; ++number) {
    const step_links& step = links.of[number];
    result.of[roles.of[step.output].owner].is_passed_on = !stages.of[number].is_stored();
    if (stages.of[number].is_prologue) continue;
    step_timing& timing = result.timings[number];
    timing.in_compile = roles.of[step.output].is_constant;
    result.folds = result.folds || timing.in_compile;
    if (step.core >= 0 && cores.of[number].packs_weights(graph[step.core].op->form)) {
      bool once = !timing.in_compile;
      for (int i = 1; i < step.operand_count; ++i)
        once = once && roles.of[step.operands[i]].is_constant;
      timing.weights = once ? packing::in_compile : packing::each_run;
      result.packs_each_run = result.packs_each_run || !once;
    }

    const int time = stages.of[number].last;
    for_each_read(graph, links.of, number, stages.of[number].prologue, [&](const step_read& read) {
      const bool by_core = read.reader == step.core;
      if (!by_core && graph[read.node].op->kind == op_kind::literal) return;
      const bool is_packed = by_core && read.place > 0 && timing.weights == packing::in_compile;
      if (is_packed) return touch(read.node, number, true);
      touch(read.node, time, timing.in_compile);
    });
    touch(step.output, time, timing.in_compile);
    if (!timing.in_compile) touch_conditions(step.output, time);
  }

  for (int index = 0; index < Size; ++index) {
    if (roles.of[index].is_history && graph[index].op->arity > 1)
      touch(graph[index].operands[1], 0, false);
  }

  for (int index = 0; graph.is_partitioned && index < Size; ++index) {
    const bool offloaded = graph.is_offloaded(index);
    for (int i = 0; i < graph[index].op->arity; ++i) {
      const int operand = graph[index].operands[i];
      if (graph.region_of(operand) == graph.region_of(index) ||
          graph[operand].op->kind == op_kind::literal)
        continue;
      if (offloaded) touch(operand, turn_of_call(links, index), true);
      if (graph.is_offloaded(operand)) touch(operand, turn_of_call(links, operand), false);
    }
    const bool ends_call =
        offloaded && (index + 1 == Size || graph.region_of(index + 1) != graph.region_of(index));
    if (ends_call) touch_conditions(index, turn_of_call(links, index));
  }
  return result;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
