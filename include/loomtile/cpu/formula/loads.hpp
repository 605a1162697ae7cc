// Loads one vector of one read of a formula. `Plan` is the kernel's.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "loomtile/cpu/formula/config.hpp"
#include "loomtile/cpu/simd/barriers.hpp"
#include "loomtile/cpu/simd/byte_lookup.hpp"
#include "loomtile/cpu/simd/typed_call.hpp"
#include "loomtile/formula/evaluator.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// How the vectors of a call are loaded.
enum class load_mode : std::uint8_t {
  plain_tile,   ///< whole vectors with unit strides, from no padding but that of a copy
  padded_tile,  ///< the same, but through the pads of all axes but the vectors'
  edge_tile,    ///< through those too
  one_vector    ///< any strides, and perhaps only some lanes
};

/// A vector, by the variables of the first lane of its tile.
template <class Plan>
struct vector_place {
  const variable_values<Plan::view.variable_count>& tile;
  int member;
};

/// An index in each member of a tile. Mostly that is a constant away from one value, which tells
/// the compiler that their addresses are too.
template <class Plan, int Index, int Anchor = Index>
class index_in_tile {
 public:
  /// That of the first lane is the sum of these two.
  LOOMTILE_INLINE static index_t anchor(const vector_place<Plan>& place) {
    if constexpr (distances.are_constant) {
      return index_at<typename Plan::formula_type, Anchor>(place.tile);
    } else {
      return at(place, 0);
    }
  }
  LOOMTILE_INLINE static index_t distance(const vector_place<Plan>& place) {
    return distances.are_constant ? distances.of[place.member] : 0;
  }

  LOOMTILE_INLINE static index_t at(const vector_place<Plan>& place, index_t lane) {
    auto moved = place.tile;
    for_each_below<Plan::view.rank>(
        [&](int axis) LOOMTILE_INLINE { moved.of[axis] += Plan::members.of[place.member][axis]; });
    moved.of[Plan::columns] += lane;
    return index_at<typename Plan::formula_type, Index>(moved);
  }

 private:
  struct by_member {
    index_t of[Plan::tile_vectors]{};
    bool are_constant = true;
  };
  static constexpr by_member distances = [] {
    by_member found;
    for (int member = 0; member < Plan::tile_vectors; ++member) {
      variable_ranges at;
      for (int axis = 0; axis < Plan::view.rank; ++axis) {
        const index_t moved = Plan::members.of[member][axis];
        at[axis] = {moved, moved};
        found.are_constant =
            found.are_constant &&
            (moved == 0 || moved % repetition_of(Plan::view, Index, axis).period == 0);
      }
      found.of[member] = hull_of(Plan::view, Index, at).low - offset_of(Plan::view, Anchor);
    }
    return found;
  }();
};

/// The lanes of a vector that lie in its range. The others repeat the nearest of those, so that
/// they read nothing and cause no fault that the range would not.
struct real_lanes : interval {
  bool is_whole;  ///< they are all of it, and the strides are what a tile needs

  template <class Vector, class T>
  LOOMTILE_INLINE Vector load(auto element_at) const {
    if (size() == 1) return Vector(static_cast<typename Vector::value_type>(element_at(begin)));
    T all[Vector::lanes];
    LOOMTILE_PLAIN_LOOP
    for (int lane = 0; lane < Vector::lanes; ++lane)
      all[lane] = element_at(min_of(max_of(lane, begin), end - 1));
    return load_adjacent<Vector>(all);
  }
};

template <class Plan, int Node, class Vector,
          class = typename node_of<typename Plan::formula_type, Node>::arguments,
          class = std::make_integer_sequence<int, Plan::view[Node].arity>>
class read_loader;

template <class Plan, int Node, class Vector, int... Index, int... Axis>
class read_loader<Plan, Node, Vector, std::integer_sequence<int, Index...>,
                  std::integer_sequence<int, Axis...>> {
  template <int Other>
  using node = node_of<typename Plan::formula_type, Other>;
  using T = typename node<Node>::type;
  using place = vector_place<Plan>;
  static constexpr formula_view view = Plan::view;
  static constexpr int lanes = Vector::lanes;
  static constexpr read_in_lanes kind{view, Node, Plan::columns, lanes};
  static constexpr read_group group = Plan::groups.groups[Plan::groups.group_of[Node]];
  static constexpr operand_border border = view.operands[view[Node].number].border;

 public:
  /// `values` are by axis, and `absent` but for indices from data. `real` is `absent` in a tile.
  template <load_mode Mode>
  LOOMTILE_INLINE static Vector load(const formula_cursor& cursor, const place& at,
                                     const auto& real, const auto&... values) {
    if constexpr ((Mode == load_mode::padded_tile || Mode == load_mode::edge_tile) &&
                  border.is_given) {
      return load_padded<Mode == load_mode::edge_tile>(
          cursor, at, (in_tile<Axis>::anchor(at) + in_tile<Axis>::distance(at))...);
    } else if constexpr (!(node<Index>::is_index && ...)) {
      return load_by_data(cursor, at, real, checked<Index>(values, cursor.lengths[Axis])...);
    } else {
      return load_lanes(cursor, at, real, values...);
    }
  }

 private:
  template <int Own>
  using in_tile = index_in_tile<Plan, view[Node].arguments[Own], view[group.read].arguments[Own]>;

  /// What the other reads of its group reach, it may read too.
  struct pattern {
    static constexpr lane_pattern value = [] {
      const int index = view[Node].arguments[kind.axis];
      const index_t own =
          offset_of(view, index) - offset_of(view, view[group.read].arguments[kind.axis]);
      lane_pattern found = index_in_lanes(view, index, Plan::columns, lanes).pattern;
      found.spare_before = own - group.spread[kind.axis].low;
      found.spare_after = group.spread[kind.axis].high - own;
      return found;
    }();
  };

  /// Indices from data, counted from the start of their axis. One outside it throws.
  template <int Own>
  LOOMTILE_INLINE static auto checked([[maybe_unused]] const auto& value,
                                      [[maybe_unused]] index_t length) {
    if constexpr (node<Own>::is_index) {
      return absent{};
    } else if constexpr (!has_bit(view[Own].variables, Plan::columns)) {
      // One index for all lanes is a plain number, which the compiler can keep out of the loop.
      using numbers = decltype(value.to_integers());
      typename numbers::value_type all[lanes];
      value.to_integers().store(all);
      const index_t index = all[0] < 0 ? all[0] + length : all[0];
      if (index < 0 || index >= length) require_no(fault::read_out_of_range);
      return index;
    } else {
      using given = typename node<Own>::type;
      auto indices = value.to_integers();
      using numbers = decltype(indices);
      const numbers end(static_cast<typename numbers::value_type>(length));
      if constexpr (std::is_signed_v<given>)
        indices = (indices < numbers(0)).pick(indices + end, indices);
      const bool may_overrun =
          std::is_signed_v<given> || length <= std::numeric_limits<given>::max();
      if (may_overrun && (indices < numbers(0) || indices >= end).any())
        require_no(fault::read_out_of_range);
      return indices;
    }
  }

  /// Indices from data go through memory, which is quicker than taking them out of a register.
  template <class Lanes>
  struct stored_indices {
    LOOMTILE_INLINE explicit stored_indices(Lanes indices) { indices.store(of); }
    typename Lanes::value_type of[lanes];
  };
  LOOMTILE_INLINE static absent stored(absent /*index*/) { return {}; }
  LOOMTILE_INLINE static index_t stored(index_t index) { return index; }
  template <class Lanes>
  LOOMTILE_INLINE static stored_indices<Lanes> stored(Lanes indices) {
    return stored_indices<Lanes>(indices);
  }

  template <int Own>
  LOOMTILE_INLINE static index_t index_of([[maybe_unused]] const place& at, index_t lane,
                                          [[maybe_unused]] const auto& from_data) {
    if constexpr (node<Own>::is_index) {
      return index_in_tile<Plan, Own>::at(at, lane);
    } else if constexpr (has_bit(view[Own].variables, Plan::columns)) {
      return address_barrier(+from_data.of)[lane];
    } else {
      return from_data;
    }
  }

  LOOMTILE_INLINE static Vector load_by_data(const formula_cursor& cursor, const place& at,
                                             const auto& real, const auto&... from_data) {
    if constexpr (looks_bytes_up()) {
      constexpr int axis = view[Node].arity - 1;
      if (cursor.strides[axis] == 1 && cursor.lengths[axis] >= 256) {
        const T* table = address(
            cursor,
            offset(cursor, -1, (Axis == axis ? 0 : index_of<Index>(at, 0, stored(from_data)))...));
        return Vector::of(byte_lookup<lanes>::in(table, nth<axis>(from_data...).native));
      }
      // A loop takes less code than a gather of so many lanes.
      return load_lanes(cursor, at, real_lanes{lanes_in(real), false}, stored(from_data)...);
    } else {
      return load_lanes(cursor, at, real, stored(from_data)...);
    }
  }

  LOOMTILE_INLINE static interval lanes_in(absent /*real*/) { return {0, lanes}; }
  LOOMTILE_INLINE static interval lanes_in(interval real) { return real; }

  /// Whether the lanes differ only in their last index, a byte from data, and hold bytes.
  static constexpr bool looks_bytes_up() {
    constexpr int last = view[Node].arity - 1;
    if constexpr (sizeof(typename Vector::value_type) == 1 && in_register<Vector> &&
                  requires { byte_lookup<lanes>::is_there; }) {
      return kind.kind == read_kind::gathered &&
             ((Axis == last ? !view[Index].is_index()
                            : !has_bit(view[Index].variables, Plan::columns)) &&
              ...);
    }
    return false;
  }

  /// It is in bytes and unsigned, so that the compiler can keep constants for the instructions.
  LOOMTILE_INLINE static std::size_t offset([[maybe_unused]] const formula_cursor& cursor,
                                            [[maybe_unused]] int unit_axis, auto... indices) {
    return (0 + ... +
            (static_cast<std::size_t>(indices) *
             (Axis == unit_axis ? sizeof(T) : static_cast<std::size_t>(cursor.strides[Axis]))));
  }
  LOOMTILE_INLINE static const T* address(const formula_cursor& cursor, std::size_t bytes) {
    return reinterpret_cast<const T*>(cursor.origin + static_cast<std::ptrdiff_t>(bytes));
  }

  /// The first lane's element.
  LOOMTILE_INLINE static const T* first_of(const formula_cursor& cursor,
                                           [[maybe_unused]] const place& at,
                                           [[maybe_unused]] const auto&... from_data) {
    if constexpr ((node<Index>::is_index && ...)) {
      return address(cursor, offset(cursor, kind.axis, in_tile<Axis>::anchor(at)...) +
                                 offset(cursor, kind.axis, in_tile<Axis>::distance(at)...));
    } else {
      return address(cursor, offset(cursor, kind.axis, index_of<Index>(at, 0, from_data)...));
    }
  }

  LOOMTILE_INLINE static Vector broadcast(T element) {
    return Vector(static_cast<typename Vector::value_type>(element));
  }

  template <class Real>
  LOOMTILE_INLINE static Vector load_lanes(const formula_cursor& cursor, const place& at,
                                           [[maybe_unused]] const Real& real,
                                           const auto&... from_data) {
    if constexpr (kind.kind == read_kind::uniform) {
      return broadcast(*first_of(cursor, at, from_data...));
    } else {
      if constexpr (std::same_as<Real, real_lanes>) {
        if (!real.is_whole)
          return real.template load<Vector, T>(elements_of(cursor, at, from_data...));
      }
      if constexpr (kind.kind == read_kind::regular) {
        return load_pattern<Vector, pattern>(first_of(cursor, at, from_data...));
      } else {
        return from_each_lane<Vector>(elements_of(cursor, at, from_data...));
      }
    }
  }

  /// A function that gives the element of a lane.
  LOOMTILE_INLINE static auto elements_of(const formula_cursor& cursor, const place& at,
                                          const auto&... from_data) {
    return [&](index_t lane) LOOMTILE_INLINE {
      return *address(cursor, offset(cursor, -1, index_of<Index>(at, lane, from_data)...));
    };
  }

  /// The index whose element stands at one that may be in the padding, by less than the tensor's
  /// length. This and the next have no branch, so that the members of a tile can share them.
  template <int Own>
  LOOMTILE_INLINE static index_t in_tensor(const formula_cursor& cursor, index_t index) {
    if (Own == kind.axis || border.added(Own) == 0 || border.kind == border_kind::constant)
      return index;
    const index_t nearest = min_of(max_of(index, cursor.first[Own]), cursor.last[Own]);
    if (border.kind == border_kind::edge) return nearest;
    if (border.kind == border_kind::reflect) return 2 * nearest - index;
    return index +
           ((index < nearest) - (index > nearest)) * (cursor.last[Own] - cursor.first[Own] + 1);
  }

  /// Reads through a pad with no copy. Its lanes are the same element, or adjacent ones.
  template <bool IsAtEdge>
  LOOMTILE_INLINE static Vector load_padded(const formula_cursor& cursor, const place& at,
                                            auto... indices) {
    const T* const constants = static_cast<const T*>(cursor.constants);
    const auto from = [&](index_t shift) LOOMTILE_INLINE {
      const unsigned outside =
          (0U | ... |
           (Axis != kind.axis && border.added(Axis) > 0 &&
            min_of(max_of(indices, cursor.first[Axis]), cursor.last[Axis]) != indices));
      const T* const first = address(
          cursor, offset(cursor, kind.axis,
                         (Axis == kind.axis ? in_tile<Axis>::anchor(at)
                                            : in_tensor<Axis>(cursor, indices))...) +
                      offset(cursor, kind.axis,
                             (Axis == kind.axis ? in_tile<Axis>::distance(at) - shift : 0)...));
      return border.kind == border_kind::constant && outside != 0 ? constants : first;
    };
    if constexpr (kind.kind == read_kind::uniform) {
      return broadcast(*from(0));
    } else if constexpr (!IsAtEdge) {
      return load_adjacent<Vector>(from(0));
    } else {
      // The padding is narrower than a vector, so only the ends of a tile can meet it.
      const index_t column = Plan::members.of[at.member][Plan::columns];
      const bool may_precede =
          column == 0 && pattern::value.spare_before < border.before[kind.axis];
      const bool may_follow = column == Plan::members.of[Plan::tile_vectors - 1][Plan::columns] &&
                              pattern::value.spare_after < border.after[kind.axis];
      if (!may_precede && !may_follow) return load_adjacent<Vector>(from(0));
      const index_t start = nth<kind.axis>(indices...);
      const index_t shift = start - min_of(max_of(start, cursor.first[kind.axis]),
                                           cursor.last[kind.axis] - (lanes - 1));
      return shifted(load_adjacent<Vector>(from(shift)), shift, constants);
    }
  }

  /// The first or the last vector of a row, moved so that some lanes are in the padding.
  LOOMTILE_INLINE static Vector shifted(Vector inside, index_t shift,
                                        [[maybe_unused]] const T* constants) {
    using lane_number = std::make_signed_t<bits_of_size<sizeof(typename Vector::value_type)>>;
    using places = typename Vector::template register_of<lane_number>;
    const places wanted = from_each_lane<places>([](int lane) LOOMTILE_INLINE { return lane; }) +
                          places(static_cast<lane_number>(shift));
    const places nearest = minimum(maximum(wanted, places(0)), places(lanes - 1));
    if constexpr (border.kind == border_kind::reflect)
      return permuted(inside, nearest + nearest - wanted);
    if constexpr (border.kind == border_kind::edge) return permuted(inside, nearest);
    return (wanted == nearest).pick(permuted(inside, nearest), load_adjacent<Vector>(constants));
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
