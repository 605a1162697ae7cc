#pragma once

#include <concepts>
#include <type_traits>

#include "loomtile/ops/reindexing/extents_function.hpp"
#include "loomtile/ops/reindexing/pad.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// The second operand is the constant to pad with. Of those after it, only the extents are used.
template <border_kind Border, bool BothSides, int Arity, class... Formulas>
struct pad_to_op : op_base {
  static constexpr std::string_view name = "pad_to";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = Arity;

  template <class Formula>
  static constexpr bool is_kept = std::same_as<Formula, fixed_extent<keep>>;

  static constexpr void describe(message& text) {
    ((is_kept<Formulas> ? void(text.add({", keep"})) : Formulas::describe(text.add({", "}))), ...);
    text.add({BothSides ? ", pad_sides::both" : "", border_names[static_cast<int>(Border)]});
  }

  LOOMTILE_HOST_DEVICE static constexpr index_t added_before(index_t inputs, index_t outputs) {
    return BothSides ? (outputs - inputs) / 2 : 0;
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x,
                                     const tensor_type& /*value*/,
                                     [[maybe_unused]] const auto&... others) {
    if (sizeof...(Formulas) != x.rank())
      return refuse(why, {"give the input ", x.shape, " an extent or lit<keep> for each axis"});
    extents result;
    (result.push_back(is_kept<Formulas> ? x[result.rank()]
                                        : checked_extent<Formulas>(why, x, others...)),
     ...);
    for (int axis = 0; why.empty() && axis < x.rank(); ++axis) {
      if (x[axis] == dyn || result[axis] == dyn) continue;
      if (x[axis] > result[axis])
        return refuse(why, {"axis ", axis, " of the input ", x.shape, " is longer than ",
                            result[axis], " already. Slice or resize it first"});
      if (Border != border_kind::constant && x[axis] == 0 && result[axis] > 0)
        return refuse(why, {"axis ", axis, " of the input ", x.shape, " is empty"});
    }
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int place, const tensor_type* /*operands*/) {
    map.is_measured = place > 1;
    if (place > 0) return;
    map.follow_all();
    map.is_moved = true;
    map.border = Border;
    map.indivisible = (0U | ... | axes_of_input<Formulas>);
    constexpr bool keeps[] = {is_kept<Formulas>..., true};
    for (int axis = 0; axis < map.operand.rank(); ++axis) {
      if (!keeps[axis]) map.indivisible |= 1U << axis;
      if (map.operand[axis] != dyn && map.result[axis] != dyn)
        map.offsets[axis] = -added_before(map.operand[axis], map.result[axis]);
    }
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static auto at(position index, const X& x, const auto& value,
                                      [[maybe_unused]] const auto&... others) {
    using T = std::remove_const_t<typename X::value_type>;
    const index_t wanted[] = {Formulas::of(x, others...)..., 0};
    for (int axis = 0; axis < X::rank; ++axis) {
      if (wanted[axis] == keep) continue;
      const index_t extent = x.extent(axis);
      index[axis] -= added_before(extent, wanted[axis]);
      if (index[axis] >= 0 && index[axis] < extent) continue;
      if (Border == border_kind::constant) return T{value[position{}]};
      index[axis] = border_source(Border, index[axis], extent);
    }
    return T{x[index]};
  }
};

struct pad_to_signature {
  static constexpr std::string_view name = "pad_to";
  static constexpr std::string_view usage =
      "x | pad_to(lit<keep>, lit<keep>, lit<240>, extent_of<3>(y), border::constant<114>)";
  static constexpr option_kinds accepted{option_kind::border, option_kind::pad_sides};

  template <options Options, int Arity, class... Formulas>
  using op = with_border_value<
      pad_to_op<static_cast<border_kind>(Options.mode(option_kind::border)),
                Options.mode(option_kind::pad_sides) == 1, Arity + 1, Formulas...>,
      Options.list[0], Options.list[1]>;
};

template <>
inline constexpr int most_measured<pad_to_signature> = max_arity - 2;

}  // namespace detail

/// `x | pad_to(lit<keep>, lit<keep>, lit<240>, extent_of<3>(y), options...)`
/// Adds zeros, or a `border`, at the end of each axis or on `pad_sides::both`, up to extents that
/// each run works out. Each axis takes `lit<keep>`, `lit<N>` or a formula, as in `resize_to`.
template <detail::starts_extents First, class... Rest>
constexpr auto pad_to(const First& first, const Rest&... rest) {
  return detail::extents_function<detail::pad_to_signature>{}(first, rest...);
}

}  // namespace loomtile::inline LOOMTILE_ISA
