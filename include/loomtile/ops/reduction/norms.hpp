// The norms that take their statistics from the data. Each is spelled as a user would spell it, so
// both get the same kernels.
#pragma once

#include "loomtile/ops/calling/composition.hpp"
#include "loomtile/ops/elementwise/batch_norm.hpp"
#include "loomtile/ops/elementwise/float_functions.hpp"
#include "loomtile/ops/reduction/reduce.hpp"
#include "loomtile/ops/reindexing/regrouping.hpp"
#include "loomtile/ops/reindexing/unit_axes.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// A bit for each axis from `first` to before `rank`.
constexpr unsigned axes_from(int first, int rank) {
  return first < 0 || first > rank ? 0 : (1U << rank) - (1U << first);
}

template <unsigned Axes, class X>
using mean_over = applied<reduce_op<reduction::mean, Axes, true>, X>;

template <unsigned Axes, class Epsilon, class X>
static constexpr auto over_root_mean_square(X x) {
  return x / loomtile::sqrt(mean_over<Axes, decltype(x * x)>{} + Epsilon{});
}

/// The mean is taken off before anything is squared, so a large one costs the variance no digits.
template <unsigned Axes, class Epsilon, class X>
static constexpr auto standardized(X x) {
  return over_root_mean_square<Axes, Epsilon>(x - mean_over<Axes, X>{});
}

/// A vector as the first of `Rank` axes, of which the others broadcast.
template <int Rank, class Vector>
static constexpr auto before_unit_axes(Vector vector) {
  constexpr int own = type_of<Vector>.rank();
  if constexpr (own == Rank) {
    return vector;
  } else {
    return apply<unsqueeze_op<axes_from(own, Rank), Rank - own>, Vector>();
  }
}

/// A layer norm, or with no bias an RMS norm, over the axes from `Axis` on.
template <name Name, int Axis, class Epsilon>
struct trailing_norm {
  static constexpr std::string_view name = Name.view();

  static constexpr void check(message& why, const tensor_type& x, const auto&... factors) {
    if (!check_float(why, "input", x) || !check_axis(why, Axis, x)) return;
    for (const tensor_type& each : {factors...}) {
      bool does_fit = each.element == dtype::f32 && each.rank() <= x.rank();
      for (int axis = 0; does_fit && axis < each.rank(); ++axis)
        does_fit = each.broadcasts(axis) || may_equal(each[axis], x[axis + x.rank() - each.rank()]);
      if (!does_fit && why.empty())
        why.add({"an operand is ", each.element, each.shape, ". Make it f32, with the extents of ",
                 "the input ", x.shape, " from axis ", Axis, " on"});
    }
  }

  template <class X>
  static constexpr auto of(X x, auto scale, auto bias) {
    return standardized<axes_from(Axis, rank_v<X>), Epsilon>(x) * scale + bias;
  }
  template <class X>
  static constexpr auto of(X x, auto scale) {
    return over_root_mean_square<axes_from(Axis, rank_v<X>), Epsilon>(x) * scale;
  }
};

/// A norm over each of `Groups` runs of channels, or if that is `dyn` over each channel.
template <name Name, index_t Groups, class Epsilon>
struct channel_norm {
  static constexpr std::string_view name = Name.view();

  static constexpr void check(message& why, const tensor_type& x, const auto&... vectors) {
    if (!check_float(why, "input", x)) return;
    const int most = Groups == dyn ? max_rank : max_rank - 1;
    const int least = Groups == dyn ? 3 : 2;
    if (x.rank() < least || x.rank() > most) {
      why.add({"the input ", x.shape, " must have from ", least, " to ", most,
               " axes, of which the first are N and C"});
    } else if (Groups != dyn && (Groups < 1 || x[1] < 1 || x[1] % Groups != 0)) {
      why.add({"the input ", x.shape, " must have a static number of channels in axis 1, which ",
               "groups<", Groups, "> divides"});
    }
    for (const tensor_type& each : {vectors...}) {
      if (why.empty() &&
          (each.element != dtype::f32 || each.rank() != 1 || !may_equal(each[0], x[1])))
        why.add({"an operand is ", each.element, each.shape, ". For the input ", x.shape,
                 ", make scale and bias each f32", extents{x[1]}});
    }
  }

  template <class X, class Scale, class Bias>
  static constexpr auto of(X x, Scale scale, Bias bias) {
    constexpr int rank = rank_v<X>;
    if constexpr (Groups == dyn || (Groups == type_of<X>[1] && rank > 2)) {
      return standardized<axes_from(2, rank), Epsilon>(x) * before_unit_axes<rank - 1>(scale) +
             before_unit_axes<rank - 1>(bias);
    } else {
      constexpr auto size = static_cast<int>(type_of<X>[1] / Groups);
      using grouped = applied<split_axis_op<1, size>, X>;
      const auto result = standardized<axes_from(2, rank + 1), Epsilon>(grouped{}) *
                              before_unit_axes<rank>(apply<split_axis_op<0, size>, Scale>()) +
                          before_unit_axes<rank>(apply<split_axis_op<0, size>, Bias>());
      return apply<merge_axes_op<1, 3>, std::remove_const_t<decltype(result)>>();
    }
  }
};

template <options Options>
using epsilon_of = literal_expr<float, batch_norm_signature::epsilon_in(Options)>;

template <name Name, name Usage, int Arity>
struct trailing_norm_signature {
  static constexpr std::string_view name = Name.view();
  static constexpr std::string_view usage = Usage.view();
  static constexpr int arity = Arity;
  static constexpr option_kinds accepted{option_kind::axis, option_kind::epsilon};
  template <options Options, class X, class...>
  using op =
      composition<trailing_norm<Name, Options.axis_or(-1, type_of<X>.rank()), epsilon_of<Options>>>;
};

struct instance_norm_signature {
  static constexpr std::string_view name = "instance_norm";
  static constexpr std::string_view usage = "x | instance_norm(scale, bias)";
  static constexpr int arity = 3;
  static constexpr option_kinds accepted{option_kind::epsilon};
  template <options Options, class...>
  using op = composition<channel_norm<"instance_norm", dyn, epsilon_of<Options>>>;
};

struct group_norm_signature {
  static constexpr std::string_view name = "group_norm";
  static constexpr std::string_view usage = "x | group_norm(scale, bias, groups<32>)";
  static constexpr int arity = 3;
  static constexpr option_kinds accepted{option_kind::groups, option_kind::epsilon};
  static constexpr option_kinds required{option_kind::groups};
  template <options Options, class...>
  using op =
      composition<channel_norm<"group_norm", max_of(Options.groups, 0), epsilon_of<Options>>>;
};

}  // namespace detail

/// `x | layer_norm(scale, bias, options...)`
/// `(x - mean) / sqrt(variance + epsilon) * scale + bias`, with the statistics of the last axis, or
/// of all from `axis<N>` on.
/// Options: `axis`, `epsilon`.
inline constexpr detail::operator_function<
    detail::trailing_norm_signature<"layer_norm", "x | layer_norm(scale, bias)", 3>>
    layer_norm{};

/// `x | rms_norm(scale, options...)`
/// `x / sqrt(mean(x * x) + epsilon) * scale`, over the same axes as `layer_norm`.
/// Options: `axis`, `epsilon`.
inline constexpr detail::operator_function<
    detail::trailing_norm_signature<"rms_norm", "x | rms_norm(scale)", 2>>
    rms_norm{};

/// `x | instance_norm(scale, bias)`
/// As `layer_norm`, with the statistics of each channel of an item, and vectors along the channels.
/// Options: `epsilon`.
inline constexpr detail::operator_function<detail::instance_norm_signature> instance_norm{};

/// `x | group_norm(scale, bias, groups<32>)`
/// As `instance_norm`, with the statistics of each of `groups<G>` runs of channels.
/// Options: `epsilon`.
inline constexpr detail::operator_function<detail::group_norm_signature> group_norm{};

}  // namespace loomtile::inline LOOMTILE_ISA
