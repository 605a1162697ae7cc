// A cubic resize, which takes one axis after another.
#pragma once

#include <utility>

#include "loomtile/expr/lines.hpp"
#include "loomtile/ops/calling/composition.hpp"
#include "loomtile/ops/reindexing/resampled_axis.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Keys' weight for an input at a `distance` of at most 2.
template <interpolation_kind Kind>
LOOMTILE_HOST_DEVICE constexpr float cubic_weight(float distance) {
  constexpr float slope = Kind == interpolation_kind::catmull_rom ? -0.5F : -0.75F;
  return distance <= 1 ? ((slope + 2) * distance - (slope + 3)) * distance * distance + 1
                       : slope * (((distance - 5) * distance + 8) * distance - 4);
}

/// Those of the four inputs around a place that lies `fraction` past the second.
template <interpolation_kind Kind>
LOOMTILE_HOST_DEVICE constexpr void cubic_weights(float fraction, float* weights) {
  weights[0] = cubic_weight<Kind>(1 + fraction);
  weights[1] = cubic_weight<Kind>(fraction);
  weights[2] = cubic_weight<Kind>(1 - fraction);
  weights[3] = cubic_weight<Kind>(2 - fraction);
}

/// `Stretch` is one axis of a resize. The operands after the first are those of the whole resize.
template <interpolation_kind Kind, coordinates_kind Coordinates, int Axis, class Stretch, int Arity>
struct cubic_lines_op : line_op<Axis> {
  static constexpr std::string_view name = "cubic_resize";
  static constexpr int arity = Arity;
  static constexpr int strided_lanes = 16;  ///< to share the work on each output's weights

  static constexpr void describe(message& text) {
    Stretch::describe(text.add({", axis<", Axis, ">, to "}));
    text.add({", coordinates::", name_of(Coordinates),
              Kind == interpolation_kind::catmull_rom ? ", interpolation::catmull_rom" : ""});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x, const auto&... measured) {
    extents result = x.shape;
    result[Axis] = Stretch::extent(why, x[Axis], measured...);
    if (why.empty() && x[Axis] == 0 && result[Axis] != 0)
      return refuse(why, {"axis ", Axis, " of the input ", x.shape, " is empty"});
    return {x.element, result};
  }

  static constexpr void access(access_map& map, int place, const tensor_type* operands) {
    line_op<Axis>::access(map, place, operands);
    map.indivisible |= Arity > 1 ? ~0U : 0;
  }

  template <class Result>
  LOOMTILE_HOST_DEVICE static void along_lines(Result result, auto x) {
    using real = wide_of<Result>;
    const resampled_axis<real> along{x.length, result.length, Stretch::factor};
    for (index_t output = 0; output < result.length; ++output) {
      float sums[Result::lanes];
      if (x.length == result.length) {
        for (int lane = 0; lane < Result::lanes; ++lane) sums[lane] = x(output, lane);
      } else {
        // No place is before -1, so this one is positive and the cast rounds it down.
        const real place = along.template source<Coordinates, false>(output) + 1;
        const auto above = static_cast<index_t>(place);
        float weights[4];
        cubic_weights<Kind>(static_cast<float>(place - static_cast<real>(above)), weights);
        const auto tap = [&](int which, int lane) LOOMTILE_INLINE {
          return weights[which] * x(min_of(max_of(above - 2 + which, 0), x.length - 1), lane);
        };
        for (int lane = 0; lane < Result::lanes; ++lane)
          sums[lane] = tap(0, lane) + tap(1, lane) + tap(2, lane) + tap(3, lane);
      }
      for (int lane = 0; lane < Result::lanes; ++lane) result(output, lane) = sums[lane];
    }
  }
};

/// `Linear` is the linear resize with the same axes, whose shape rule serves as the check.
template <interpolation_kind Kind, coordinates_kind Coordinates, class Linear, class... Axes>
struct cubic_resize {
  static constexpr std::string_view name = "resize";

  static constexpr void check(message& why, const tensor_type& x, const auto&... others) {
    if (check_float(why, "input", x)) Linear::shape(why, x, others...);
    if (why.empty() && sizeof...(others) + 2 > max_arity)
      why.add({"a cubic one can measure at most ", max_arity - 2, " tensors beside its input"});
  }

  static constexpr auto of(auto x, auto... others) { return from<0, Axes...>(x, x, others...); }

 private:
  template <int Axis>
  static constexpr auto from(auto x, auto... /*operands*/) {
    return x;
  }
  /// The last axis goes first, since it gains least from vectors and an image usually grows.
  template <int Axis, class Own, class... Rest, class... Operands>
  static constexpr auto from(auto x, Operands... operands) {
    using later = decltype(from<Axis + 1, Rest...>(x, operands...));
    if constexpr (Own::is_idle) {
      return later{};
    } else if constexpr (Own::measures) {
      using op = cubic_lines_op<Kind, Coordinates, Axis, Own, 1 + sizeof...(Operands)>;
      return apply<op, later, Operands...>();
    } else {
      return apply<cubic_lines_op<Kind, Coordinates, Axis, Own, 1>, later>();
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
