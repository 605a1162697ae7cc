#pragma once

#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/function.hpp"
#include "loomtile/ops/reduction/reducers.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// `Sign` is 1 for the largest element, and -1 for the smallest.
template <int Sign, int Axis, bool KeepDims, bool SelectLast>
struct arg_extreme_op : op_base {
  static constexpr std::string_view name = Sign > 0 ? "argmax" : "argmin";
  static constexpr op_kind kind = op_kind::reducing;
  static constexpr int arity = 1;
  using reducer = index_of_extreme<Sign, SelectLast>;

  static constexpr void describe(message& text) {
    text.add({", axis<", Axis, ">", KeepDims ? "" : ", keep_dims<false>",
              SelectLast ? ", select_last_index" : ""});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (!check_numeric(why, x) || !check_axis(why, Axis, x)) return {};
    extents result;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (axis == Axis && x[axis] == 0) {
        return refuse(why, {"axis ", Axis, " of the input ", x.shape, " is empty"});
      }
      if (axis != Axis || KeepDims) result.push_back(axis == Axis ? 1 : x[axis]);
    }
    return {dtype::i64, result};
  }

  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    reduction_access(map, 1U << Axis);
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static i64 at(position index, const X& x) {
    if constexpr (!KeepDims) {
      for (int axis = X::rank - 1; axis > Axis; --axis) index[axis] = index[axis - 1];
    }
    const auto beats = [](auto a, auto b) {
      // NOLINTNEXTLINE(misc-redundant-expression): tests for NaN
      return (Sign > 0 ? a > b : a < b) || (a != a && b == b);
    };
    index[Axis] = 0;
    auto best = x[index];
    i64 found = 0;
    while (++index[Axis] < x.extent(Axis)) {
      if (SelectLast ? beats(best, x[index]) : !beats(x[index], best)) continue;
      best = x[index];
      found = index[Axis];
    }
    return found;
  }
};

template <int Sign>
struct arg_extreme_signature {
  static constexpr std::string_view name = Sign > 0 ? "argmax" : "argmin";
  static constexpr std::string_view usage =
      Sign > 0 ? "x | argmax(axis<1>)" : "x | argmin(axis<1>)";
  static constexpr int arity = 1;
  static constexpr option_kinds accepted{option_kind::axis, option_kind::keep_dims,
                                         option_kind::select_last_index};
  template <options Options, class X>
  using op = arg_extreme_op<Sign, Options.axis_or(0, type_of<X>.rank()), Options.keep_dims,
                            Options.given.has(option_kind::select_last_index)>;
};

}  // namespace detail

/// `x | argmax(options...)`
/// The `i64` index of the largest element along axis 0, or `axis<N>`. NaN counts as the largest.
/// Options: `axis`, `keep_dims`, `select_last_index`.
inline constexpr detail::operator_function<detail::arg_extreme_signature<1>> argmax{};

/// `x | argmin(options...)`
/// The `i64` index of the smallest element along axis 0, or `axis<N>`. NaN counts as the smallest.
/// Options: `axis`, `keep_dims`, `select_last_index`.
inline constexpr detail::operator_function<detail::arg_extreme_signature<-1>> argmin{};

}  // namespace loomtile::inline LOOMTILE_ISA
