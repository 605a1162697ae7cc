// Operators that make a tensor larger by using each element several times.
#pragma once

#include <concepts>

#include "loomtile/ops/reindexing/extents_function.hpp"
#include "loomtile/ops/reindexing/layout.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Of the operands after the first, only the extents are used.
template <int Arity, class... Formulas>
struct expand_op : op_base {
  static constexpr std::string_view name = "expand";
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = Arity;
  static constexpr int given = sizeof...(Formulas);

  template <class Formula>
  static constexpr bool is_kept =
      std::same_as<Formula, fixed_extent<keep>> || std::same_as<Formula, fixed_extent<1>>;

  static constexpr void describe(message& text) {
    ((is_kept<Formulas> ? void(text.add({", keep"})) : Formulas::describe(text.add({", "}))), ...);
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x,
                                     [[maybe_unused]] const auto&... others) {
    extents wanted;
    for (int axis = given; axis < x.rank(); ++axis) wanted.push_back(1);
    (wanted.push_back(is_kept<Formulas> ? 1 : checked_extent<Formulas>(why, x, others...)), ...);
    extents result = wanted;
    for (int axis = 0; why.empty() && axis < x.rank(); ++axis) {
      index_t& extent = result[axis + result.rank() - x.rank()];
      if (x.broadcasts(axis)) continue;
      if (extent != 1 && !may_equal(extent, x[axis])) {
        return refuse(why, {"the input ", x.shape, " does not broadcast to ", wanted,
                            ". Only a static 1 stretches"});
      }
      if (extent == 1 || extent == dyn) extent = x[axis];
    }
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int place, const tensor_type* operands) {
    map.is_measured = place > 0;
    if (place > 0) return;
    const int rank = map.result.rank();
    const int added = rank - map.operand.rank();
    for (int axis = 0; axis < map.operand.rank(); ++axis) {
      if (!operands[0].broadcasts(axis)) map.add({axis, added + axis});
    }
    map.is_spread = true;
    map.indivisible = (0U | ... | axes_of_input<Formulas>) << added;
    [[maybe_unused]] int axis = rank - given;
    ((map.indivisible |= unsigned{!is_kept<Formulas>} << axis++), ...);
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static auto at([[maybe_unused]] const position& index, const X& x,
                                      const auto&... /*others*/) {
    constexpr int added = given > X::rank ? given - X::rank : 0;
    position source;
    for (int axis = 0; axis < X::rank; ++axis)
      source[axis] = x.extent(axis) == 1 ? 0 : index[added + axis];
    return x[source];
  }
};

struct expand_signature {
  static constexpr std::string_view name = "expand";
  static constexpr std::string_view usage = "x | expand(extent_of<0>(y), lit<4>, lit<keep>)";
  static constexpr option_kinds accepted{};
  template <options, int Arity, class... Formulas>
  using op = expand_op<Arity, Formulas...>;
};

/// Of the operands after the first, only the extents are used.
template <int Arity, class... Formulas>
struct repeat_op : op_base {
  static constexpr std::string_view name = "repeat";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = Arity;

  static constexpr void describe(message& text) { (Formulas::describe(text.add({", "})), ...); }

  static constexpr tensor_type shape(message& why, const tensor_type& x,
                                     [[maybe_unused]] const auto&... others) {
    if (sizeof...(Formulas) != x.rank())
      return refuse(why, {"give a count for each axis of the input ", x.shape});
    extents result;
    (result.push_back(checked_extent<Formulas>(why, x, others...)), ...);
    for (int axis = 0; axis < x.rank(); ++axis) {
      const bool is_pending = result[axis] == dyn || x[axis] == dyn;
      result[axis] = is_pending ? dyn : combine_extents('*', result[axis], x[axis]);
      if (result[axis] == broken_extent)
        return refuse(why, {"axis ", axis, " of the result is too large"});
    }
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int place, const tensor_type* /*operands*/) {
    map.is_measured = place > 0;
    if (place > 0) return;
    map.follow_all();
    map.is_moved = true;
    map.indivisible = (0U | ... | axes_of_input<Formulas>);
    constexpr bool repeats[] = {!std::same_as<Formulas, fixed_extent<1>>..., false};
    for (int axis = 0; axis < map.operand.rank(); ++axis) {
      if (!repeats[axis]) continue;
      map.terms[axis].modulus = map.operand[axis] == dyn ? known_later : map.operand[axis];
      map.indivisible |= 1U << axis;
    }
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static auto at(position index, const X& x, const auto&... /*others*/) {
    for (int axis = 0; axis < X::rank; ++axis) index[axis] %= x.extent(axis);
    return x[index];
  }
};

struct repeat_signature {
  static constexpr std::string_view name = "repeat";
  static constexpr std::string_view usage = "x | repeat(extent_of<0>(y), lit<1>, lit<3>)";
  static constexpr option_kinds accepted{};
  template <options, int Arity, class... Formulas>
  using op = repeat_op<Arity, Formulas...>;
};

}  // namespace detail

/// `x | expand(extent_of<0>(y), lit<4>, lit<keep>)`
/// Broadcasts to these extents, which line up with the last axes. `lit<keep>`, like `lit<1>`,
/// leaves an axis as it is. Readers see the input's own memory, so it costs no copy.
template <detail::starts_extents First, class... Rest>
constexpr auto expand(const First& first, const Rest&... rest) {
  return detail::extents_function<detail::expand_signature>{}(first, rest...);
}

/// `x | repeat(extent_of<0>(y), lit<1>, lit<3>)`
/// Lays copies of the whole input side by side, with a count for each axis, as ONNX's Tile does.
template <detail::starts_extents First, class... Rest>
constexpr auto repeat(const First& first, const Rest&... rest) {
  return detail::extents_function<detail::repeat_signature>{}(first, rest...);
}

}  // namespace loomtile::inline LOOMTILE_ISA
