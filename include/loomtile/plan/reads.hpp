// What a step reads, traced from its output back to the memory that holds each operand. The planner
// does this to form stages, and a run does it again with real extents to cut them into tiles.
#pragma once

#include "loomtile/expr/access_of.hpp"
#include "loomtile/expr/reach.hpp"
#include "loomtile/plan/kernel.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The loops that a stage is tiled by, from the outermost.
inline constexpr dim tiled_dims[] = {dim::n, dim::h, dim::w};
inline constexpr int tiled_count = 3;
inline constexpr int loop_n = 0;
inline constexpr int loop_h = 1;
inline constexpr int loop_w = 2;

/// One use of a tensor by a step.
struct step_read {
  int node;
  int reader;  ///< the node whose operand it is
  int place;
  bool through_pool;
  bool through_core;  ///< the reader is in a prologue, whose values the core reads
};

/// `steps` is by step, and `prologue` is -1 if the step has none.
constexpr void for_each_read(const graph_view& graph, const step_links* steps, int number,
                             int prologue, auto visit) {
  const step_links& step = steps[number];
  for (int i = prologue < 0 ? 0 : 1; i < step.operand_count; ++i)
    visit(step_read{step.operands[i], step.core, i, true, false});
  if (step.border_constant >= 0)
    visit(step_read{step.border_constant, step.border, 1, true, false});
  for (const int part : {number, prologue}) {
    for (int i = 0; part >= 0 && i < steps[part].epilogue_operand_count; ++i) {
      step_read read{steps[part].epilogue_operands[i], steps[part].epilogue_readers[i], 0,
                     part == prologue || ((step.before_pool >> i) & 1U) != 0, part == prologue};
      while (graph[read.reader].operands[read.place] != read.node) ++read.place;
      visit(read);
    }
  }
}

/// Whether a read of `node` sees any of the value `written`. `memory` is by node, and has the
/// `alias` and `base` of `node_role`.
constexpr bool sees(const auto* memory, int node, int written) {
  while (memory[node].alias == alias_kind::view_of_operand) node = memory[node].base;
  while (written != node && memory[written].alias != alias_kind::none)
    written = memory[written].base;
  return written == node;
}

/// The way from one axis of a step's output to an axis of the tensor whose memory it reads: through
/// the pool in its epilogue, then its core, and then any views.
struct read_path {
  constexpr bool is_local() const { return axis >= 0; }

  /// Whether each output reads just the element of the same index.
  constexpr bool is_aligned() const { return is_direct && core.is_aligned() && pool == slide{}; }

  /// The indices that a range of outputs reads, with the core's padding.
  constexpr interval covered_by(interval part) const {
    return viewed(core.covered_by(unpooled(part)));
  }

  /// The same without the padding.
  constexpr interval inputs_for(interval part) const {
    return viewed(core.inputs_for(unpooled(part)));
  }

  int axis = -1;  ///< of the memory's owner
  slide pool;
  axis_reach core;
  index_t scale = 1;  ///< this and `offset` are the views'
  index_t offset = 0;
  bool is_direct = true;  ///< no view crops or skips along this axis

 private:
  constexpr interval unpooled(interval part) const {
    return {part.begin * pool.stride, part.begin * pool.stride + pool.span(part.size())};
  }
  constexpr interval viewed(interval part) const {
    return {offset + part.begin * scale, offset + (part.end - 1) * scale + 1};
  }
};

/// Follows the axis of a node that lies inside others up to the owner of their memory, and returns
/// the owner's, or -1 unless that has the same indices.
constexpr int axis_in_owner(const graph_view& graph, const auto* memory, int node, int axis,
                            auto shape_of) {
  for (; axis >= 0 && memory[node].alias != alias_kind::none; node = memory[node].base) {
    const access_map map = access_of(graph, memory[node].base, 0, shape_of);
    const int outer = map.result_axis_moving(axis);
    const axis_reach reach(map, outer);
    axis = reach.is_aligned() && reach.axis == axis ? outer : -1;
  }
  return axis;
}

/// The axis that lies under an axis of a view, in the first node that is no view; or -1.
constexpr int axis_under_views(const graph_view& graph, const auto* memory, int node, int axis) {
  for (; axis >= 0 && memory[node].alias == alias_kind::view_of_operand; node = memory[node].base)
    axis = access_of(graph, node, 0).axis_moving_with(axis);
  return axis;
}

/// How a step's core reads its operand 0, through any border.
constexpr access_map input_access(const graph_view& graph, const step_links& step, auto shape_of) {
  access_map map = access_of(graph, step.core, 0, shape_of);
  if (step.border < 0) return map;
  const access_map pad = access_of(graph, step.border, 0, shape_of);
  map.operand = pad.operand;
  map.border = pad.border;
  map.indivisible |= pad.indivisible;
  for (int axis = 0; axis < pad.operand.rank(); ++axis) map.offsets[axis] += pad.offsets[axis];
  return map;
}

/// Fills in a path for each tiled loop of a step whose output has the axes `tiled`.
constexpr void trace_read(const graph_view& graph, const auto* memory, const step_links& step,
                          const image_axes& tiled, const step_read& read, auto shape_of,
                          read_path (&paths)[tiled_count]) {
  const access_map own = read.reader == step.core && read.place == 0
                             ? input_access(graph, step, shape_of)
                             : access_of(graph, read.reader, read.place, shape_of);
  const access_map core = read.through_core ? input_access(graph, step, shape_of) : own;
  for (int loop = 0; loop < tiled_count; ++loop) {
    read_path& path = paths[loop] = {};
    if (read.through_pool && step.pool >= 0 && loop != loop_n) {
      const window_spec& window = graph[step.pool].op->window;
      path.pool = loop == loop_h ? window.rows : window.columns;
    }
    path.core = {core, tiled[tiled_dims[loop]]};
    path.axis = path.core.axis;
    if (!read.through_core) continue;
    const int in_prologue = axis_under_views(graph, memory, step.operands[0], path.axis);
    path.axis = in_prologue < 0 ? -1 : own.axis_moving_with(in_prologue);
  }
  int node = read.node;
  for (; memory[node].alias == alias_kind::view_of_operand; node = memory[node].base) {
    const access_map view = access_of(graph, node, 0, shape_of);
    for (read_path& path : paths) {
      const axis_reach reach(view, path.axis);
      path.axis = reach.axis;
      if (!reach.is_local()) continue;
      path.offset = reach.offset + path.offset * reach.term.scale;
      path.scale *= reach.term.scale;
      path.is_direct = path.is_direct && reach.is_aligned();
    }
  }
  for (read_path& path : paths) path.axis = axis_in_owner(graph, memory, node, path.axis, shape_of);
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
