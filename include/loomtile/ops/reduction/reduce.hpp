// Operators that reduce whole axes.
#pragma once

#include <tuple>
#include <type_traits>

#include "loomtile/core/math.hpp"
#include "loomtile/ops/elementwise/arithmetic.hpp"
#include "loomtile/ops/reduction/reducers.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

enum class reduction : std::uint8_t { sum, mean, max, min, product };

inline constexpr std::string_view reduction_names[] = {"reduce_sum", "reduce_mean", "reduce_max",
                                                       "reduce_min", "reduce_prod"};

/// `Axes` has a bit for each axis that is reduced. The definition sums floats in double.
template <reduction How, unsigned Axes, bool KeepDims>
struct reduce_op : op_base {
  static constexpr std::string_view name = reduction_names[static_cast<int>(How)];
  static constexpr op_kind kind = op_kind::reducing;
  static constexpr int arity = 1;
  static constexpr bool sums = How == reduction::sum || How == reduction::mean;
  using reducer = std::tuple_element_t<
      static_cast<std::size_t>(How),
      std::tuple<sum_of_all, mean_of_all, extreme_of_all<1>, extreme_of_all<-1>, product_of_all>>;

  LOOMTILE_HOST_DEVICE static constexpr bool reduces(int axis) {
    return ((Axes >> axis) & 1U) != 0;
  }

  static constexpr void describe(message& text) {
    describe_axes(text, Axes);
    if (!KeepDims) text.add({", keep_dims<false>"});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (!check_numeric(why, x) || !check_axes(why, Axes, x, x.rank())) return {};
    if (How == reduction::product && is_narrow_integer(x.element))
      return refuse(why, {"the input holds ", x.element, ". Add cast<i32>()"});
    extents result;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (How == reduction::mean && reduces(axis) && x[axis] == 0)
        return refuse(why, {"the input ", x.shape, " has nothing to average"});
      if (!reduces(axis) || KeepDims) result.push_back(reduces(axis) ? 1 : x[axis]);
    }
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    reduction_access(map, Axes);
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static auto at(const position& index, const X& x) {
    using T = std::remove_const_t<typename X::value_type>;
    position source;
    [[maybe_unused]] index_t count = 1;
    LOOMTILE_UNROLL_AXES
    for (int axis = 0, result_axis = 0; axis < X::rank; ++axis) {
      if (reduces(axis)) count *= x.extent(axis);
      if (!reduces(axis) || KeepDims) source[axis] = index[result_axis++];
    }
    using wide = std::conditional_t<std::integral<T>, i64, double>;
    if constexpr (How == reduction::product) {
      return static_cast<T>(reduce_from<0>(wide{1}, source, x));
    } else if constexpr (!sums) {
      constexpr T none = farthest < T, How == reduction::max ? -1 : 1 > ;
      return reduce_from<0>(none, source, x);
    } else {
      const wide sum = reduce_from<0>(wide{0}, source, x);
      return static_cast<T>(How == reduction::mean ? sum / static_cast<wide>(count) : sum);
    }
  }

  template <int Axis, class Total, class X>
  LOOMTILE_HOST_DEVICE static Total reduce_from(Total total, position& index, const X& x) {
    if constexpr (Axis == X::rank && How == reduction::product) {
      return static_cast<Total>(wrapping(total) * wrapping(static_cast<Total>(x[index])));
    } else if constexpr (Axis == X::rank && !sums) {
      return How == reduction::max ? maximum(total, x[index]) : minimum(total, x[index]);
    } else if constexpr (Axis == X::rank) {
      return static_cast<Total>(wrapping(total) + wrapping(static_cast<Total>(x[index])));
    } else if constexpr (!reduces(Axis)) {
      return reduce_from<Axis + 1>(total, index, x);
    } else {
      for (index[Axis] = 0; index[Axis] < x.extent(Axis); ++index[Axis])
        total = reduce_from<Axis + 1>(total, index, x);
      return total;
    }
  }
};

template <reduction How>
struct reduce_signature {
  static constexpr std::string_view name = reduction_names[static_cast<int>(How)];
  static constexpr std::string_view usage = "x | reduce_mean(axes<2, 3>), or the like";
  static constexpr int arity = 1;
  static constexpr option_kinds accepted{option_kind::axis, option_kind::axes,
                                         option_kind::keep_dims};
  template <options Options, class X>
  using op = reduce_op<How, Options.axes_or((1U << type_of<X>.rank()) - 1, type_of<X>.rank()),
                       Options.keep_dims>;
};

template <reduction How>
struct global_pool_op : reduce_op<How, ~3U, true> {
  static constexpr std::string_view name =
      How == reduction::max ? "global_max_pool" : "global_avg_pool";
  static constexpr std::string_view usage =
      How == reduction::max ? "x | global_max_pool()" : "x | global_avg_pool()";
  static constexpr void describe(message& /*text*/) {}

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (How == reduction::max ? !check_numeric(why, x) : !check_float(why, "input", x)) return {};
    if (x.rank() < 3)
      return refuse(why,
                    {"the input ", x.shape, " must have the axes N and C and at least one more"});
    extents pooled = x.shape;
    for (int axis = 2; axis < x.rank(); ++axis) {
      if (x[axis] == 0)
        return refuse(why,
                      {"the input ", x.shape,
                       How == reduction::max ? " has nothing to pool" : " has nothing to average"});
      pooled[axis] = 1;
    }
    return {x.element, pooled};
  }
};

}  // namespace detail

/// `x | reduce_sum(options...)`
/// The sum over all axes, or over those that are given. Integers keep their type, and wrap around.
/// Options: `axis`, `axes`, `keep_dims`.
inline constexpr detail::operator_function<detail::reduce_signature<detail::reduction::sum>>
    reduce_sum{};
/// `x | reduce_mean(options...)`
/// The mean over all axes, or over those that are given.
/// Options: `axis`, `axes`, `keep_dims`.
inline constexpr detail::operator_function<detail::reduce_signature<detail::reduction::mean>>
    reduce_mean{};
/// `x | reduce_max(options...)`
/// The maximum over all axes, or over those that are given.
/// Options: `axis`, `axes`, `keep_dims`.
inline constexpr detail::operator_function<detail::reduce_signature<detail::reduction::max>>
    reduce_max{};
/// `x | reduce_min(options...)`
/// The minimum over all axes, or over those that are given.
/// Options: `axis`, `axes`, `keep_dims`.
inline constexpr detail::operator_function<detail::reduce_signature<detail::reduction::min>>
    reduce_min{};
/// `x | reduce_prod(options...)`
/// The product over all axes, or over those that are given.
/// Options: `axis`, `axes`, `keep_dims`.
inline constexpr detail::operator_function<detail::reduce_signature<detail::reduction::product>>
    reduce_prod{};

/// `x | global_avg_pool()`
/// The mean over every axis after N and C. Those axes stay, with extent 1.
inline constexpr detail::plain_function<detail::global_pool_op<detail::reduction::mean>>
    global_avg_pool{};
/// `x | global_max_pool()`
/// The maximum over every axis after N and C. Those axes stay, with extent 1.
inline constexpr detail::plain_function<detail::global_pool_op<detail::reduction::max>>
    global_max_pool{};

}  // namespace loomtile::inline LOOMTILE_ISA
