// Where a resize's outputs lie among its inputs, along one axis.
#pragma once

#include "loomtile/core/scalar.hpp"
#include "loomtile/ops/calling/option_reader.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Rounds to a float, as float arithmetic would. A value from 2^24 up is left exact, since a float
/// could not hold its units.
LOOMTILE_HOST_DEVICE constexpr double in_float(double exact) {
  return exact < 0x1p24 ? double{static_cast<float>(exact)} : exact;
}

struct resampled_axis {
  /// The coordinate of output `place` among the inputs. With `Rounds`, each operation is rounded to
  /// a float.
  template <coordinates_kind Kind, bool Rounds>
  LOOMTILE_HOST_DEVICE double source(index_t place) const {
    const auto x = static_cast<double>(place);
    const auto before = static_cast<double>(inputs);
    const auto after = static_cast<double>(outputs);
    const double scale = factor != 0 ? factor : rounded<Rounds>(quotient(after, before));
    const double centre = Kind == coordinates_kind::asymmetric ? x : x + 0.5;
    const double shrunk =
        Rounds || factor != 0 ? quotient(centre, scale) : quotient(centre * before, after);

    if constexpr (Kind == coordinates_kind::align_corners) {
      return outputs == 1 ? 0
                          : rounded<Rounds>(quotient(rounded<Rounds>(x * (before - 1)), after - 1));
    } else if constexpr (Kind == coordinates_kind::half_pixel_symmetric) {
      const double adjustment = rounded<Rounds>(quotient(after, rounded<Rounds>(before * scale)));
      const double shift = Rounds || factor != 0 ? before / 2 * rounded<Rounds>(1 - adjustment) : 0;
      return rounded<Rounds>(as_written(rounded<Rounds>(shift) + shrunk) - 0.5);
    } else if constexpr (Kind == coordinates_kind::asymmetric ||
                         Kind == coordinates_kind::tf_half_pixel_for_nn) {
      return rounded<Rounds>(shrunk);
    } else {
      const bool is_lone = Kind == coordinates_kind::pytorch_half_pixel && outputs == 1;
      return is_lone ? 0 : rounded<Rounds>(rounded<Rounds>(shrunk) - 0.5);
    }
  }

  LOOMTILE_HOST_DEVICE double clamped(double place) const {
    const auto last = static_cast<double>(inputs - 1);
    return place < 0 ? 0 : place > last ? last : place;
  }

  /// The input that output `place` copies. The last bit of a coordinate can decide that, so this
  /// follows onnxruntime exactly: it uses float arithmetic, in which 1 / (1.0f / 3) is 3, and the
  /// same margin around a tie.
  template <coordinates_kind Kind, rounding_kind Rounding>
  LOOMTILE_HOST_DEVICE index_t nearest(index_t place) const {
    if (factor == 0 && inputs == outputs) return place;
    constexpr double margin = 1e-6;
    const double inside = clamped(source<Kind, true>(place));
    const auto below = static_cast<index_t>(inside);
    const double part = inside - static_cast<double>(below);
    const bool goes_up = Rounding == rounding_kind::ceil ? part > 0
                         : Rounding == rounding_kind::prefer_ceil
                             ? part >= 0.5 - margin
                             : Rounding == rounding_kind::prefer_floor && part > 0.5 + margin;
    return goes_up ? below + 1 : below;
  }

  index_t inputs;
  index_t outputs;
  double factor;  ///< zero where the extents alone decide

 private:
  template <bool Rounds>
  LOOMTILE_HOST_DEVICE static double rounded(double exact) {
    return as_written(Rounds ? in_float(exact) : exact);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
