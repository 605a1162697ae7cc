// Gives formula/evaluator.hpp the vectors of a register tile. `Plan` is the kernel's.
//
// Without `InTiles` there is one vector, which may be partly outside the range. Its spare lanes
// then repeat real ones, so that they read nothing and cause no fault that the range would not.
#pragma once

#include <concepts>
#include <limits>
#include <type_traits>
#include <utility>

#include "loomtile/cpu/formula/config.hpp"
#include "loomtile/cpu/formula/reducers.hpp"
#include "loomtile/formula/evaluator.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// The product of the static extents of some variables, or `max_elements` if one is `dyn`.
constexpr index_t turns_of(const formula_view& formula, variable_set set) {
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
      turns_of(formula, formula.variables_of_loop(loop) & ~variables_below(variable));
  return turns <= 9 && turns * tile * nodes <= most_nodes;
}

/// Narrow integers are loaded as integers. Their floats are dead code unless they are used.
template <class T, class V>
concept widened_in = std::integral<T> && float_vector<lanes_of<V, T>>;

template <class Plan, bool InTiles>
class vector_machine {
  using V = typename Plan::vector;
  using formula_type = typename Plan::formula_type;
  using variables = variable_values<formula_type::view.variable_count>;
  template <int Node>
  using node = node_of<formula_type, Node>;
  static constexpr formula_view view = formula_type::view;
  static constexpr int columns = Plan::columns;

  template <class T>
  using raw = lanes_of<V, std::conditional_t<widened_in<T, V>, i32, T>>;

 public:
  static constexpr int count = InTiles ? Plan::tile_vectors : 1;
  template <class T>
  using loaded = std::conditional_t<widened_in<T, V>, whole_numbers<V>, lanes_of<V, T>>;
  template <int Variable>
  static constexpr bool unrolls = InTiles && is_unrolled(view, Variable, count);
  template <int Node, class T = typename node<node<Node>::first>::type>
  using reducer =
      std::conditional_t<node<Node>::how == reduces_by::sum && std::same_as<T, float> &&
                             (turns_of(view, view.variables_of_loop(node<Node>::number)) >
                              most_plain_products),
                         long_tile_sum<V, count>, tile_reducer<V, node<Node>::how, T, count>>;

  /// It copies all that it reads, since any store would make the compiler read that again.
  LOOMTILE_INLINE explicit vector_machine(const formula_call& call) {
    LOOMTILE_UNROLLED
    for (int group = 0; group < Plan::groups.count; ++group)
      copy(cursors_[group], call.groups[group]);
    LOOMTILE_UNROLLED
    for (int variable = 0; variable < view.variable_count; ++variable)
      extents_.of[variable] = (*call.extents)[variable];
  }

  LOOMTILE_INLINE static void copy(formula_cursor& to, const formula_cursor& from) {
    to.origin = from.origin;
    LOOMTILE_UNROLLED
    for (int axis = 0; axis < max_rank; ++axis)
      to.strides[axis] = from.strides[axis], to.lengths[axis] = from.lengths[axis];
  }

  /// The lanes of the next vector that are real. Only whole vectors with unit strides load quickly.
  LOOMTILE_INLINE void use_lanes(interval real, bool has_unit_strides) {
    real_ = real;
    is_whole_ = has_unit_strides && real.size() == V::lanes;
  }

  LOOMTILE_INLINE static vector_source<V> source() { return {}; }

  LOOMTILE_INLINE static variables moved(variables at, [[maybe_unused]] int member) {
    LOOMTILE_UNROLLED
    for (int axis = 0; InTiles && axis < view.rank; ++axis)
      at.of[axis] += Plan::members.of[member][axis];
    return at;
  }

  template <int Variable>
  LOOMTILE_INLINE index_t extent() const {
    constexpr index_t known = view.variables[Variable].extent;
    return known == dyn ? extents_.of[Variable] : known;
  }

  template <int Index>
  LOOMTILE_INLINE lanes_of<V, i32> coordinate(const variables& at) const {
    using lanes = lanes_of<V, i32>;
    const auto in_lane = [&](index_t lane) LOOMTILE_INLINE {
      return static_cast<i32>(index_at<formula_type, Index>(along(at, lane)));
    };
    if constexpr (!has(view[Index].variables, columns)) {
      return lanes(in_lane(0));
    } else {
      if (!InTiles && !is_whole_) return from_real_lanes<lanes, i32>(in_lane);
      if constexpr (pattern_of<Index>::found.is_regular) {
        return lanes(in_lane(0)) + from_each_lane<lanes>([](int lane) LOOMTILE_INLINE {
                 return pattern_of<Index>::value.of[lane];
               });
      } else {
        return from_each_lane<lanes>(in_lane);
      }
    }
  }

  template <int Node, class T = typename node<Node>::type>
  LOOMTILE_INLINE loaded<T> read(const variables& at, const auto&... values) const {
    const raw<T> lanes =
        read_with<Node, T>(at, typename node<Node>::arguments{},
                           std::make_integer_sequence<int, sizeof...(values)>{}, values...);
    if constexpr (widened_in<T, V>) {
      return {lanes.to_floats(), lanes};
    } else {
      return lanes;
    }
  }

 private:
  template <int Index>
  struct pattern_of {
    static constexpr index_in_lanes found{view, Index, columns, V::lanes};
    static constexpr lane_pattern value = found.pattern;
  };
  template <int Node>
  static constexpr read_in_lanes lanes_of_read{view, Node, columns, V::lanes};

  LOOMTILE_INLINE static variables along(variables at, index_t lanes) {
    at.of[columns] += lanes;
    return at;
  }

  template <class Vector, class T>
  LOOMTILE_INLINE Vector from_real_lanes(auto element_at) const {
    T all[V::lanes];
    LOOMTILE_PLAIN_LOOP
    for (int lane = 0; lane < V::lanes; ++lane)
      all[lane] = element_at(min_of(max_of(lane, real_.begin), real_.end - 1));
    return load_adjacent<Vector>(all);
  }

  /// Indices from data, counted from the start of their axis. One outside it throws.
  template <int Index>
  LOOMTILE_INLINE static auto checked([[maybe_unused]] const auto& value,
                                      [[maybe_unused]] index_t length) {
    if constexpr (node<Index>::is_index) {
      return absent{};
    } else {
      using T = typename node<Index>::type;
      auto indices = value.to_integers();
      using lanes = decltype(indices);
      const lanes end(static_cast<typename lanes::value_type>(length));
      if constexpr (std::is_signed_v<T>)
        indices = (indices < lanes(0)).pick(indices + end, indices);
      const bool may_overrun = std::is_signed_v<T> || length <= std::numeric_limits<T>::max();
      if (may_overrun && (indices < lanes(0) || indices >= end).any())
        require_no(fault::read_out_of_range);
      return lane_array<typename lanes::value_type, V::lanes>(indices);
    }
  }

  template <int Index>
  LOOMTILE_INLINE static index_t index_in_lane([[maybe_unused]] const variables& at, index_t lane,
                                               [[maybe_unused]] const auto& from_data) {
    if constexpr (node<Index>::is_index) {
      return index_at<formula_type, Index>(along(at, lane));
    } else {
      return from_data.of[has(view[Index].variables, columns) ? lane : 0];
    }
  }

  template <int Node, class T, int... Index, int... Axis>
  LOOMTILE_INLINE raw<T> read_with(const variables& at,
                                   std::integer_sequence<int, Index...> indices,
                                   std::integer_sequence<int, Axis...> axes,
                                   const auto&... values) const {
    const formula_cursor& cursor = cursors_[Plan::groups.group_of[Node]];
    return load<Node, T>(cursor, at, indices, axes,
                         checked<Index>(values, cursor.lengths[Axis])...);
  }

  template <int Node, class T, int... Index, int... Axis>
  LOOMTILE_INLINE raw<T> load(const formula_cursor& cursor, [[maybe_unused]] const variables& at,
                              std::integer_sequence<int, Index...> /*indices*/,
                              std::integer_sequence<int, Axis...> /*axes*/,
                              const auto&... from_data) const {
    constexpr read_in_lanes own = lanes_of_read<Node>;
    const auto address = [&]([[maybe_unused]] index_t lane, [[maybe_unused]] int unit_axis)
                             LOOMTILE_INLINE {
                               return reinterpret_cast<const T*>(cursor.origin) +
                                      (0 + ... +
                                       (index_in_lane<Index>(at, lane, from_data) *
                                        (Axis == unit_axis ? 1 : cursor.strides[Axis])));
                             };
    const auto element = [&](index_t lane) LOOMTILE_INLINE { return *address(lane, -1); };
    if constexpr (own.kind == read_kind::uniform) {
      return raw<T>(static_cast<typename raw<T>::value_type>(element(0)));
    } else {
      if (!InTiles && !is_whole_) return from_real_lanes<raw<T>, T>(element);
      if constexpr (own.kind == read_kind::regular) {
        return load_pattern<raw<T>, pattern_of<view[Node].arguments[own.axis]>>(
            address(0, own.axis));
      } else {
        return from_each_lane<raw<T>>(element);
      }
    }
  }

  formula_cursor cursors_[Plan::groups.count + 1];
  variables extents_;
  interval real_;
  bool is_whole_ = true;
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
