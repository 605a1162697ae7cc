// Removing and adding axes of extent 1. Both are views, whatever the strides.
#pragma once

#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/calling/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// `Axes` has a bit for each axis of the operand that is removed.
template <unsigned Axes>
struct squeeze_op : op_base {
  static constexpr std::string_view name = "squeeze";
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = 1;

  LOOMTILE_HOST_DEVICE static constexpr bool drops(int axis) { return ((Axes >> axis) & 1U) != 0; }

  static constexpr void describe(message& text) { describe_axes(text, Axes); }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (!check_axes(why, Axes, x, x.rank())) return {};
    extents result;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (drops(axis) && !may_equal(x[axis], 1))
        return refuse(why, {"axis ", axis, " of the input ", x.shape,
                            " does not have extent 1. Choose another"});
      if (!drops(axis)) result.push_back(x[axis]);
    }
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    for (int axis = 0, next = 0; axis < map.operand.rank(); ++axis) {
      if (!drops(axis)) map.add({axis, next++});
    }
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static auto at([[maybe_unused]] const position& index, const X& x) {
    position source;
    for (int axis = 0, next = 0; axis < X::rank; ++axis)
      source[axis] = drops(axis) ? 0 : index[next++];
    return x[source];
  }
};

struct squeeze_signature {
  static constexpr std::string_view name = "squeeze";
  static constexpr std::string_view usage = "x | squeeze(axes<2, 3>)";
  static constexpr int arity = 1;
  static constexpr option_kinds accepted{option_kind::axis, option_kind::axes};

  static constexpr unsigned static_ones(const tensor_type& x) {
    unsigned bits = 0;
    for (int axis = 0; axis < x.rank(); ++axis) bits |= x[axis] == 1 ? 1U << axis : 0;
    return bits;
  }
  template <options Options, class X>
  using op = squeeze_op<Options.axes_or(static_ones(type_of<X>), type_of<X>.rank())>;
};

/// `Axes` has a bit for each axis of the result that is new. `Count` is how many were asked for.
template <unsigned Axes, int Count>
struct unsqueeze_op : op_base {
  static constexpr std::string_view name = "unsqueeze";
  static constexpr op_kind kind = op_kind::reindexing;
  static constexpr int arity = 1;

  LOOMTILE_HOST_DEVICE static constexpr bool is_new(int axis) { return ((Axes >> axis) & 1U) != 0; }

  static constexpr void describe(message& text) { describe_axes(text, Axes); }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    const int rank = x.rank() + Count;
    if (Count == 0 || rank > max_rank)
      return refuse(
          why, {"give the input ", x.shape, " from 1 to ", max_rank - x.rank(), " new axes<...>"});
    if (!check_axes(why, Axes, x, rank)) return {};
    extents result;
    for (int axis = 0, own = 0; axis < rank; ++axis) result.push_back(is_new(axis) ? 1 : x[own++]);
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int /*place*/, const tensor_type* /*operands*/) {
    for (int axis = 0, own = 0; axis < map.result.rank(); ++axis) {
      if (!is_new(axis)) map.add({own++, axis});
    }
  }

  template <class X>
  LOOMTILE_HOST_DEVICE static auto at(const position& index, const X& x) {
    position source;
    for (int axis = 0, own = 0; own < X::rank; ++axis) {
      if (!is_new(axis)) source[own++] = index[axis];
    }
    return x[source];
  }
};

struct unsqueeze_signature {
  static constexpr std::string_view name = "unsqueeze";
  static constexpr std::string_view usage = "x | unsqueeze(axis<0>)";
  static constexpr int arity = 1;
  static constexpr option_kinds accepted{option_kind::axis, option_kind::axes};

  static constexpr int count(const options& given) {
    return given.list_size + (given.given.has(option_kind::axis) ? 1 : 0);
  }
  template <options Options, class X>
  using op = unsqueeze_op<Options.axes_or(0, type_of<X>.rank() + count(Options)), count(Options)>;
};

}  // namespace detail

/// `x | squeeze(axes<2, 3>)`
/// Removes `axis<N>` or `axes<...>`, or else every axis of static extent 1.
inline constexpr detail::operator_function<detail::squeeze_signature> squeeze{};

/// `x | unsqueeze(axis<0>)`
/// Adds axes of extent 1, at the places in the result that `axis<N>` or `axes<...>` gives.
inline constexpr detail::operator_function<detail::unsqueeze_signature> unsqueeze{};

}  // namespace loomtile::inline LOOMTILE_ISA
