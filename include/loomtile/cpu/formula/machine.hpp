// Gives formula/evaluator.hpp the vectors of a register tile. `Plan` is the kernel's.
#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "loomtile/cpu/formula/loads.hpp"
#include "loomtile/cpu/formula/reducers.hpp"
#include "loomtile/formula/evaluator.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The product of the static extents of some variables, or `max_elements` if one is `dyn`.
constexpr index_t count_of_values(const formula_view& formula, variable_set set) {
  index_t turns = 1;
  for (; set != 0; set &= set - 1) {
    const index_t extent = formula.variables[std::countr_zero(set)].extent;
    turns = extent == dyn ? max_elements : min_of(capped_product(turns, extent), max_elements);
  }
  return turns;
}

/// An innermost loop is unrolled as far as that makes little code.
constexpr bool is_unrolled(const formula_view& formula, int variable, int tile) {
  if (formula.is_stencil()) return true;  // so that its cells can stay in registers
  constexpr index_t most_nodes = 256;
  const int loop = formula.variables[variable].loop;
  index_t nodes = 0;
  for (int node = 0; node < formula.size; ++node) {
    if (formula[node].is_index() || formula.loop_of(node) != loop) continue;
    nodes += formula[node].kind == node_kind::reduce                                  ? most_nodes
             : formula[node].kind == node_kind::apply && is_costly(*formula[node].op) ? 12
                                                                                      : 1;
  }
  const index_t turns =
      count_of_values(formula, formula.variables_of_loop(loop) & ~variables_below(variable));
  return turns <= 9 && turns * tile * nodes <= most_nodes;
}

/// Narrow integers are loaded as integers. Their floats are dead code unless they are used.
template <class T, class V>
concept widened_in = std::integral<T> && float_vector<lanes_of<V, T>>;

template <class Plan, load_mode Mode>
class vector_machine {
  using V = typename Plan::vector;
  using formula_type = typename Plan::formula_type;
  using variables = variable_values<formula_type::view.variable_count>;
  using place = vector_place<Plan>;
  template <int Node>
  using node = node_of<formula_type, Node>;
  static constexpr formula_view view = formula_type::view;
  static constexpr int columns = Plan::columns;

  template <class T>
  using raw = lanes_of<V, std::conditional_t<widened_in<T, V>, i32, T>>;

 public:
  static constexpr int count = Mode != load_mode::one_vector ? Plan::tile_vectors : 1;
  template <class T>
  using loaded = std::conditional_t<widened_in<T, V>, whole_numbers<V>, lanes_of<V, T>>;
  template <int Variable>
  static constexpr bool unrolls =
      Mode != load_mode::one_vector && is_unrolled(view, Variable, count);
  template <int Node, class T = typename node<node<Node>::first>::type>
  using reducer =
      std::conditional_t<node<Node>::how == reduces_by::sum && std::same_as<T, float> &&
                             (count_of_values(view, view.variables_of_loop(node<Node>::number)) >
                              most_plain_products),
                         long_tile_sum<V, count>, tile_reducer<V, node<Node>::how, T, count>>;

  using real_lanes_if_needed =
      std::conditional_t<Mode == load_mode::one_vector, real_lanes, absent>;

  LOOMTILE_INLINE vector_machine(const formula_cursor* cursors, const variable_extents& extents,
                                 real_lanes_if_needed real = {})
      : cursors_(cursors), extents_(extents), real_(real) {}

  LOOMTILE_INLINE static vector_source<V> source() { return {}; }

  LOOMTILE_INLINE static place moved(const variables& tile, int member) { return {tile, member}; }

  template <int Variable>
  LOOMTILE_INLINE index_t extent() const {
    constexpr index_t known = view.variables[Variable].extent;
    return known == dyn ? extents_.of[Variable] : known;
  }

  template <int Index, class T>
  LOOMTILE_INLINE loaded<T> coordinate(const place& at) const {
    using lanes = raw<T>;
    using element = typename lanes::value_type;
    const auto in_lane = [&](index_t lane) LOOMTILE_INLINE {
      return static_cast<element>(index_in_tile<Plan, Index>::at(at, lane));
    };
    const lanes first(static_cast<element>(index_in_tile<Plan, Index>::anchor(at) +
                                           index_in_tile<Plan, Index>::distance(at)));
    if constexpr (!has_bit(view[Index].variables, columns)) {
      return as_loaded<T>(first);
    } else {
      if constexpr (Mode == load_mode::one_vector) {
        if (!real_.is_whole) return as_loaded<T>(real_.template load<lanes, element>(in_lane));
      }
      if constexpr (lanes_of_index<Index>.is_regular) {
        return as_loaded<T>(first + from_each_lane<lanes>([](int lane) LOOMTILE_INLINE {
                              return lanes_of_index<Index>.pattern.of[lane];
                            }));
      } else {
        return as_loaded<T>(from_each_lane<lanes>(in_lane));
      }
    }
  }

  template <int Node, class T = typename node<Node>::type>
  LOOMTILE_INLINE loaded<T> read(const place& at, const auto&... values) const {
    const raw<T> lanes = read_loader<Plan, Node, raw<T>>::template load<Mode>(
        cursors_[Plan::groups.group_of[Node]], at, real_, values...);
    constexpr bool is_reused = uses_of(view, Node) > 1;
    return as_loaded<T>(is_reused ? lanes.in_register() : lanes);
  }

 private:
  template <int Index>
  static constexpr index_in_lanes lanes_of_index{view, Index, columns, V::lanes};

  template <class T>
  LOOMTILE_INLINE static loaded<T> as_loaded(raw<T> lanes) {
    if constexpr (widened_in<T, V>) {
      return {lanes.to_floats(), lanes};
    } else {
      return lanes;
    }
  }

  const formula_cursor* cursors_;  ///< by group of reads
  const variable_extents& extents_;
  real_lanes_if_needed real_;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
