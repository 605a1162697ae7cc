#pragma once

#include <utility>

#include "loomtile/ops/checks.hpp"
#include "loomtile/ops/function.hpp"

namespace loomtile::inline LOOMTILE_ISA {
namespace detail {

/// One axis of a resize. A size decides the extent, and a factor the coordinates. Either stands in
/// for the other.
template <int Size, int Mantissa, int Exponent>
struct stretch {
  static constexpr bool has_factor = Mantissa != 0;
  static constexpr double factor = number{Mantissa, Exponent, false}.as<double>();
  static constexpr bool is_idle = Size == keep && (!has_factor || factor == 1);
  static constexpr bool is_valid =
      (Size == keep || Size > 0) && (has_factor ? factor > 0 && factor < 0x1p15 : Exponent == 0);

  LOOMTILE_HOST_DEVICE static constexpr index_t outputs(index_t inputs) {
    if (Size != keep) return Size;
    if (inputs == dyn || is_idle) return inputs;
    // Rounded as a float, so that 0.7f of 10 is 7.
    const double exact = static_cast<double>(inputs) * factor;
    return static_cast<index_t>(exact < 0x1p24 ? double{static_cast<float>(exact)} : exact);
  }

  /// Where output `place` lies among the inputs.
  template <coordinates_kind Kind>
  LOOMTILE_HOST_DEVICE static double source(index_t place, index_t inputs) {
    const auto x = static_cast<double>(place);
    const auto before = static_cast<double>(inputs);
    const auto whole = static_cast<double>(outputs(inputs));
    const double after = has_factor ? before * factor : whole;
    const auto shrunk = [&](double value) {
      return has_factor ? value / factor : value * before / whole;
    };
    if (Kind == coordinates_kind::asymmetric) return shrunk(x);
    if (Kind == coordinates_kind::align_corners)
      return after == 1 ? 0 : x * (before - 1) / (after - 1);
    if (Kind == coordinates_kind::pytorch_half_pixel && whole == 1) return 0;
    return (Kind == coordinates_kind::half_pixel_symmetric ? before / 2 * (1 - whole / after) : 0) +
           shrunk(x + 0.5) - 0.5;
  }

  static constexpr void describe(message& text) {
    if (is_idle) text.add({"keep"});
    if (Size != keep) text.add({Size, has_factor ? " " : ""});
    if (has_factor && !is_idle) describe_number(text.add({"x"}), static_cast<float>(factor));
  }
};

template <bool Linear, coordinates_kind Coordinates, rounding_kind Rounding, class... Axes>
struct resize_op : op_base {
  static constexpr std::string_view name = "resize";
  static constexpr op_kind kind = op_kind::opaque;
  static constexpr int arity = 1;
  static constexpr unsigned lane_axes = [] {
    unsigned bits = 0;
    [[maybe_unused]] int axis = 0;
    ((bits |= unsigned{Axes::is_idle} << axis++), ...);
    return bits;
  }();

  static constexpr void describe(message& text) {
    constexpr std::string_view mappings[] = {"half_pixel", "half_pixel_symmetric",
                                             "pytorch_half_pixel", "align_corners", "asymmetric"};
    constexpr std::string_view roundings[] = {"prefer_floor", "prefer_ceil", "floor", "ceil"};
    [[maybe_unused]] std::string_view separator;
    text.add({", to ["});
    (Axes::describe(text.add({std::exchange(separator, ", ")})), ...);
    text.add({"], coordinates::", mappings[static_cast<int>(Coordinates)],
              Linear ? ", interpolation::linear" : ", rounding::",
              Linear ? "" : roundings[static_cast<int>(Rounding)]});
  }

  static constexpr tensor_type shape(message& why, const tensor_type& x) {
    if (Linear && !check_float(why, "input", x)) return {};
    if (sizeof...(Axes) == 0 || !(Axes::is_valid && ...))
      return refuse(why,
                    {"give the input ", x.shape,
                     " positive factors for its last axes in scale_by<...> (at least two, if "
                     "it has three axes), or in shape<...> an extent or `keep` for each axis"});
    extents result;
    (result.push_back(Axes::outputs(x[result.rank()])), ...);
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (x[axis] == 0 && result[axis] != 0)
        return refuse(why, {"axis ", axis, " of the input ", x.shape, " is empty"});
    }
    return {x.element, result};
  }

  static constexpr int follows(int /*operand*/, int axis, const tensor_type* /*operands*/) {
    return ((lane_axes >> axis) & 1U) != 0 ? axis : cannot_split;
  }

  LOOMTILE_HOST_DEVICE static auto at(const position& index, const auto& x) {
    return sample<0, Axes...>(index, x);
  }

  /// Axes before `Axis` hold the operand's indices already.
  template <int Axis>
  LOOMTILE_HOST_DEVICE static auto sample(const position& index, const auto& x) {
    return x[index];
  }
  template <int Axis, class Own, class... Rest>
  LOOMTILE_HOST_DEVICE static auto sample(position index, const auto& x) {
    if constexpr (!Own::is_idle) {
      const auto last = static_cast<double>(x.extent(Axis) - 1);
      const double free = Own::template source<Coordinates>(index[Axis], x.extent(Axis));
      const double place = free < 0 ? 0 : free > last ? last : free;
      index[Axis] = static_cast<index_t>(place);
      const double part = place - static_cast<double>(index[Axis]);
      if constexpr (Linear) {
        const auto below = sample<Axis + 1, Rest...>(index, x);
        if (part == 0) return below;
        ++index[Axis];
        return below * static_cast<float>(1 - part) +
               sample<Axis + 1, Rest...>(index, x) * static_cast<float>(part);
      } else if (Rounding == rounding_kind::ceil ? part > 0
                 : Rounding == rounding_kind::prefer_ceil
                     ? part >= 0.5
                     : Rounding == rounding_kind::prefer_floor && part > 0.5) {
        ++index[Axis];
      }
    }
    return sample<Axis + 1, Rest...>(index, x);
  }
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
  static resize_op<Options.mode(option_kind::interpolation) == 1,
                   static_cast<coordinates_kind>(Options.mode(option_kind::coordinates)),
                   static_cast<rounding_kind>(Options.mode(option_kind::interpolation) == 1
                                                  ? 0
                                                  : Options.mode(option_kind::rounding)),
                   stretch<size_for(Options, Axis), factor_for(Options, Axis, sizeof...(Axis), 0),
                           factor_for(Options, Axis, sizeof...(Axis), 1)>...>
      op_with(std::integer_sequence<int, Axis...>);

  template <options Options, class X>
  using op = decltype(op_with<Options>(
      std::make_integer_sequence<int, axes_for(Options, type_of<X>.rank())>{}));
};

}  // namespace detail

/// Resamples by `scale_by<...>`, or to a `shape<keep, keep, H, W>`.
inline constexpr detail::operator_function<detail::resize_signature> resize{};

}  // namespace loomtile::inline LOOMTILE_ISA
