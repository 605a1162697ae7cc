#pragma once

#include <concepts>
#include <utility>

#include "loomtile/expr/reshape_access.hpp"
#include "loomtile/ops/reindexing/extents_function.hpp"
#include "loomtile/ops/reindexing/layout.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// Of the operands after the first, only the extents are used.
template <int Arity, class... Formulas>
struct reshape_to_op : op_base {
  static constexpr std::string_view name = "reshape_to";
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = Arity;

  template <class Formula>
  static constexpr bool is_open = std::same_as<Formula, fixed_extent<infer>>;

  static constexpr void describe(message& text) { (Formulas::describe(text.add({", "})), ...); }

  static constexpr tensor_type shape(message& why, const tensor_type& x, const auto&... others) {
    constexpr int open_axes = (0 + ... + int{is_open<Formulas>});
    if (open_axes > 1) return refuse(why, {"only one extent can be lit<infer>"});
    extents result;
    (result.push_back(is_open<Formulas> ? 1 : checked_extent<Formulas>(why, x, others...)), ...);
    if (!why.empty()) return {};

    index_t known = 1;
    for (const index_t extent : result)
      known = combine_extents('*', known, extent == dyn ? pending_extent : extent);
    const index_t count = element_count(x.shape);
    const bool is_pending = count == dyn || known == pending_extent;
    if (!is_pending && (open_axes == 0 ? count != known : known <= 0 || count % known != 0)) {
      return refuse(why, {"the input ", x.shape, " has ", count, " elements, and the extents ",
                          result, open_axes == 0 ? " hold another number" : " do not divide that"});
    }
    [[maybe_unused]] int axis = 0;
    ((result[axis] = !is_open<Formulas> ? result[axis]
                     : is_pending       ? dyn
                                        : count / known,
      ++axis),
     ...);
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int place, const tensor_type* /*operands*/) {
    map.is_measured = place > 0;
    if (place == 0) match_reshaped_axes(map, 0);
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static auto at([[maybe_unused]] const position& index, const X& x,
                                      [[maybe_unused]] const auto&... others) {
    const index_t wanted[] = {Formulas::of(x, others...)..., 0};
    return reshaped_at<sizeof...(Formulas)>(index, wanted, x);
  }
};

struct reshape_to_signature {
  static constexpr std::string_view name = "reshape_to";
  static constexpr std::string_view usage = "x | reshape_to(extent_of<0>(y), lit<4>, lit<infer>)";
  static constexpr option_kinds accepted{};
  template <options, int Arity, class... Formulas>
  using op = reshape_to_op<Arity, Formulas...>;
};

}  // namespace detail

/// `x | reshape_to(extent_of<0>(y), lit<4>, lit<infer>)`
/// As `reshape`, to extents that each run works out: `lit<N>`, `extent_of<Axis>(e)`, arithmetic on
/// those, and `lit<infer>` once.
inline constexpr detail::extents_function<detail::reshape_to_signature> reshape_to{};

}  // namespace loomtile::inline LOOMTILE_ISA
