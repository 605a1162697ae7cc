#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "loomtile/ops/calling/checks.hpp"
#include "loomtile/ops/reindexing/blend.hpp"
#include "loomtile/ops/reindexing/cubic_resize.hpp"
#include "loomtile/ops/reindexing/extents_function.hpp"
#include "loomtile/ops/reindexing/resampled_axis.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// One axis of a resize. The size decides the result's extent, and the factor decides the
/// coordinates. If only one is given, the other follows from it.
template <int Size, int Mantissa, int Exponent>
struct stretch {
  /// Zero if there is none.
  static constexpr double factor =
      Mantissa == 0 ? 0 : number{Mantissa, Exponent, false}.as<double>();
  static constexpr bool is_idle = Size == keep && (Mantissa == 0 || factor == 1);
  static constexpr bool is_valid =
      (Size == keep || Size > 0) && (Mantissa != 0 ? factor > 0 && factor < 0x1p15 : Exponent == 0);
  /// A bit for each axis of the input whose extent it uses.
  static constexpr unsigned own_axes = 0;
  static constexpr bool measures = false;

  template <class Real>
  LOOMTILE_HOST_DEVICE static constexpr index_t outputs(index_t inputs,
                                                        const auto&... /*operands*/) {
    if (Size != keep) return Size;
    if (inputs == dyn || is_idle) return inputs;
    // Rounded as a float, so that 0.7f of 10 is 7.
    return static_cast<index_t>(in_float(static_cast<Real>(inputs) * factor));
  }
  static constexpr index_t extent(message& /*why*/, index_t inputs, const auto&... /*operands*/) {
    return outputs<double>(inputs);
  }

  static constexpr void describe(message& text) {
    if (is_idle) text.add({"keep"});
    if (Size != keep) text.add({Size, Mantissa != 0 ? " " : ""});
    if (Mantissa != 0 && !is_idle) describe_number(text.add({"x"}), static_cast<float>(factor));
  }
};

/// One axis of a resize, whose size is a formula of the operands' extents.
template <class Formula>
struct stretch_to {
  static constexpr double factor = 0;
  static constexpr bool is_idle = false;
  static constexpr bool is_valid = true;
  static constexpr unsigned own_axes = axes_of_input<Formula>;
  static constexpr bool measures = true;

  template <class Real>
  LOOMTILE_HOST_DEVICE static index_t outputs(index_t /*inputs*/, const auto&... operands) {
    return Formula::of(operands...);
  }
  static constexpr index_t extent(message& why, index_t /*inputs*/, const auto&... operands) {
    return checked_extent<Formula>(why, operands...);
  }
  static constexpr void describe(message& text) { Formula::describe(text); }
};

/// Of the operands after the first, only the extents are used.
template <bool Linear, coordinates_kind Coordinates, rounding_kind Rounding, int Arity,
          class... Axes>
struct resize_op : op_base {
  static constexpr std::string_view name = "resize";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = Arity;

  static constexpr void describe(message& text) {
    constexpr std::string_view roundings[] = {"prefer_floor", "prefer_ceil", "floor", "ceil"};
    [[maybe_unused]] std::string_view separator;
    text.add({", to ["});
    (Axes::describe(text.add({std::exchange(separator, ", ")})), ...);
    text.add({"], coordinates::", name_of(Coordinates),
              Linear ? ", interpolation::linear" : ", rounding::",
              Linear ? "" : roundings[static_cast<int>(Rounding)]});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x,
                                     [[maybe_unused]] const auto&... others) {
    if (Linear && x.element != dtype::f32 && !is_narrow_integer(x.element))
      return refuse(why, {"a linear resize takes f32, or integers of 8 or 16 bits, not ", x.element,
                          x.shape, ". Add cast<float>()"});
    if (sizeof...(Axes) == 0 || !(Axes::is_valid && ...))
      return refuse(why,
                    {"give the input ", x.shape,
                     " positive factors for its last axes in scale_by<...> (at least two, if "
                     "it has three axes), or in shape<...> an extent or `keep` for each axis"});
    if (sizeof...(Axes) != x.rank())
      return refuse(why, {"give the input ", x.shape, " an extent or lit<keep> for each axis"});
    extents result;
    (result.push_back(Axes::extent(why, x[result.rank()], x, others...)), ...);
    for (int axis = 0; why.empty() && axis < x.rank(); ++axis) {
      if (x[axis] == 0 && result[axis] != 0)
        return refuse(why, {"axis ", axis, " of the input ", x.shape, " is empty"});
    }
    return {x.element, result};
  }

  /// An axis that is resized, as a `resampler`.
  template <class Own>
  static resampled_place locate(index_t output, index_t inputs, index_t outputs) {
    const resampled_axis<double> along{inputs, outputs, Own::factor};
    if constexpr (!Linear) return {along.nearest<Coordinates, Rounding>(output)};
    const double place = along.clamped(along.source<Coordinates, false>(output));
    const auto below = static_cast<index_t>(place);
    return {below, static_cast<float>(place - static_cast<double>(below))};
  }

  /// A linear resize reads two neighbours along each axis that it resizes.
  static constexpr void access(access_map& map, int place, const tensor_type* /*operands*/) {
    map.is_measured = place > 0;
    if (place > 0) return;
    const bool copies = map.operand == map.result && element_count(map.result) != dyn;
    int axis = 0;
    const auto along = [&](bool is_idle, resampler resample) {
      if (is_idle || copies) {
        map.add({axis, axis});
      } else {
        map.add({.axis = axis,
                 .result_axis = axis,
                 .kind = term_kind::resampled,
                 .resample = resample});
        if (Linear) map.reduce(axis, 2);
      }
      map.indivisible |= is_idle ? 0 : 1U << axis;
      ++axis;
    };
    (along(Axes::is_idle, &locate<Axes>), ...);
    map.indivisible |= (0U | ... | Axes::own_axes);
    map.is_moved = true;
    // Rounding to the nearest does it from pixels' centres, and rounding down from their corners.
    map.repeats = !Linear && (Coordinates <= coordinates_kind::pytorch_half_pixel
                                  ? Rounding <= rounding_kind::prefer_ceil
                                  : Coordinates != coordinates_kind::align_corners &&
                                        Rounding == rounding_kind::floor);
    map.border = border_kind::edge;
  }

  LOOMTILE_HOST_DEVICE static auto at(const position& index, const auto& x,
                                      [[maybe_unused]] const auto&... others) {
    position outputs;
    [[maybe_unused]] int axis = 0;
    // Like other runtimes, copy the input if no extent changes, even if a factor is not exactly 1.
    bool copies = true;
    ((outputs[axis] = Axes::template outputs<wide_of<decltype(x)>>(x.extent(axis), x, others...),
      copies = copies && outputs[axis] == x.extent(axis), ++axis),
     ...);
    using T = std::remove_cvref_t<decltype(x[index])>;
    if (copies) return T{x[index]};
    if constexpr (Linear && std::integral<T>) {
      return static_cast<T>(to_nearest_op::apply(sample<0, Axes...>(index, outputs, x)));
    } else {
      return T{sample<0, Axes...>(index, outputs, x)};
    }
  }

  /// Resamples along the axes from `Axis` on. In `index`, the earlier axes have been mapped to the
  /// input already.
  template <int Axis>
  LOOMTILE_HOST_DEVICE static auto sample(const position& index, const position& /*outputs*/,
                                          const auto& x) {
    if constexpr (Linear) {
      return static_cast<float>(x[index]);
    } else {
      return x[index];
    }
  }
  template <int Axis, class Own, class... Rest>
  LOOMTILE_HOST_DEVICE static auto sample(position index, const position& outputs, const auto& x) {
    if constexpr (!Own::is_idle) {
      using real = wide_of<decltype(x)>;
      const resampled_axis<real> along{x.extent(Axis), outputs[Axis], Own::factor};
      if constexpr (Linear) {
        const real place = along.clamped(along.template source<Coordinates, false>(index[Axis]));
        index[Axis] = static_cast<index_t>(place);
        const real part = place - static_cast<real>(index[Axis]);
        const auto below = sample<Axis + 1, Rest...>(index, outputs, x);
        if (part == 0) return below;
        ++index[Axis];
        const float above = sample<Axis + 1, Rest...>(index, outputs, x);
        if constexpr (std::integral<std::remove_cvref_t<decltype(x[index])>>) {
          return blend_op<true>::apply(below, above, static_cast<float>(part));
        } else {
          return below * static_cast<float>(1 - part) + above * static_cast<float>(part);
        }
      } else {
        index[Axis] = along.template nearest<Coordinates, Rounding>(index[Axis]);
      }
    }
    return sample<Axis + 1, Rest...>(index, outputs, x);
  }
};

/// Only a nearest resize has a `rounding`, so for others the option does not change the node's id.
template <options Options, int Arity, class... Axes>
struct resize_by {
  static constexpr auto how =
      static_cast<interpolation_kind>(Options.mode(option_kind::interpolation));
  static constexpr auto mapping =
      static_cast<coordinates_kind>(Options.mode(option_kind::coordinates));
  static constexpr bool blends = how != interpolation_kind::nearest;
  using plain =
      resize_op<blends, mapping,
                static_cast<rounding_kind>(blends ? 0 : Options.mode(option_kind::rounding)), Arity,
                Axes...>;
  using type = std::conditional_t<(how > interpolation_kind::linear),
                                  composition<cubic_resize<how, mapping, plain, Axes...>>, plain>;
};

struct resize_signature {
  static constexpr std::string_view name = "resize";
  static constexpr std::string_view usage = "x | resize(scale_by<2>, interpolation::linear)";
  static constexpr int arity = 1;
  static constexpr option_kinds accepted{option_kind::scale_by, option_kind::shape,
                                         option_kind::interpolation, option_kind::coordinates,
                                         option_kind::rounding};

  /// Zero if the options do not fit the rank, which the shape rule then reports. Three axes may be
  /// a signal's or an image's, so one factor does not say enough.
  static constexpr int axes_for(const options& given, int rank) {
    const bool fits =
        given.given.has(option_kind::shape) ? given.list_size == rank : given.pair_count > 0;
    return fits && given.pair_count <= rank && (given.pair_count != 1 || rank != 3) ? rank : 0;
  }
  static constexpr int size_for(const options& given, int axis) {
    return given.list_size > 0 ? given.list[axis] : keep;
  }
  /// `part` is 0 for the mantissa, and 1 for the exponent.
  static constexpr int factor_for(const options& given, int axis, int rank, int part) {
    const int count = given.pair_count;
    const int place = count == 1 && axis >= rank - 2 ? 0 : axis - (rank - count);
    if (place < 0) return 0;
    return part == 1 && given.pairs[place] == 0 ? number::not_finite
                                                : given.pairs[place + part * count];
  }

  template <options Options, int... Axis>
  static typename resize_by<
      Options, 1,
      stretch<size_for(Options, Axis), factor_for(Options, Axis, sizeof...(Axis), 0),
              factor_for(Options, Axis, sizeof...(Axis), 1)>...>::type
      op_with(std::integer_sequence<int, Axis...>);

  template <options Options, class X>
  using op = decltype(op_with<Options>(
      std::make_integer_sequence<int, axes_for(Options, type_of<X>.rank())>{}));
};

struct resize_to_signature {
  static constexpr std::string_view name = "resize_to";
  static constexpr std::string_view usage =
      "x | resize_to(lit<keep>, lit<keep>, extent_of<2>(y), extent_of<3>(y))";
  static constexpr option_kinds accepted{option_kind::interpolation, option_kind::coordinates,
                                         option_kind::rounding};
  template <options Options, int Arity, class... Formulas>
  using op =
      typename resize_by<Options, Arity,
                         std::conditional_t<std::same_as<Formulas, fixed_extent<keep>>,
                                            stretch<keep, 0, 0>, stretch_to<Formulas>>...>::type;
};

}  // namespace detail

/// `x | resize(scale_by<2>, options...)`
/// Resamples by `scale_by<...>`, or to a `shape<keep, keep, H, W>`.
/// Options: `interpolation`, `coordinates`, `rounding`.
inline constexpr detail::operator_function<detail::resize_signature> resize{};

/// `x | resize_to(lit<keep>, lit<keep>, extent_of<2>(y), extent_of<3>(y), options...)`
/// Resamples to extents that each run works out. Each axis takes `lit<keep>`, `lit<N>`,
/// `extent_of<Axis>(e)` or arithmetic on those.
/// Options: `interpolation`, `coordinates`, `rounding`.
inline constexpr detail::extents_function<detail::resize_to_signature> resize_to{};

}  // namespace loomtile::inline LOOMTILE_ISA
