// Finds the cores of the map class, which only move, interpolate or count elements, by their
// accesses.
#pragma once

#include <cstdint>

#include "loomtile/expr/access_of.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

enum class map_kind : std::uint8_t { none, copy, gather, nearest_resize, linear_resize, count };

struct map_problem {
  map_kind kind = map_kind::none;
  /// An image's channels and columns stay its channels and columns, so its layout can stay too.
  bool keeps_layout = false;
  /// A copy of one tensor that gives each element several times, as an unfolded window does.
  bool repeats = false;
};

constexpr map_problem map_problem_of(const graph_view& graph, int core) {
  const op_info& op = *graph[core].op;
  if (op.form != pattern::none || !op.has_access_rule) return {};
  const access_map map = access_of(graph, core, op.kind == op_kind::choice ? 1 : 0);
  if (map.is_measured) return {map_kind::count};
  if (!op.only_reindexes() && !map.is_moved) return {};
  map_problem problem{map_kind::copy, map.operand.rank() == 4 && map.result.rank() == 4};
  for (const index_term& term : map) {
    if (term.kind == term_kind::any && !map.is_in_order) problem.kind = map_kind::gather;
    if (term.kind == term_kind::resampled) problem.kind = map_kind::nearest_resize;
    if (term.result_axis >= 0 && term.result_axis != term.axis && op.only_reindexes())
      problem.keeps_layout = false;
  }
  if (map.reduction_size() > 1) problem.kind = map_kind::linear_resize;
  problem.repeats = problem.kind == map_kind::copy && op.arity == 1 &&
                    static_count(map.result) >= 2 * static_count(map.operand);
  return problem;
}

}  // namespace loomtile::inline LOOMTILE_ISA::detail
