// Where a resize's outputs lie among its inputs, along one axis.
#pragma once

#include "loomtile/core/wide.hpp"
#include "loomtile/ops/calling/option_reader.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

/// Rounds to a float, as float arithmetic would. A value from 2^24 up is left exact, since a float
/// could not hold its units.
template <class Real>
LOOMTILE_HOST_DEVICE constexpr Real in_float(Real exact) {
  return exact < 0x1p24 ? Real{static_cast<float>(exact)} : exact;
}

/// `Real` is as in core/wide.hpp.
template <class Real>
struct resampled_axis {
  /// The coordinate of output `place` among the inputs. With `Rounds`, each operation is rounded to
  /// a float.
  template <coordinates_kind Kind, bool Rounds>
  LOOMTILE_HOST_DEVICE Real source(index_t place) const {
    const auto x = static_cast<Real>(place);
    const auto before = static_cast<Real>(inputs);
    const auto after = static_cast<Real>(outputs);
    const Real scale = factor != 0 ? factor : rounded<Rounds>(quotient(after, before));
    const Real centre = Kind == coordinates_kind::asymmetric ? x : x + 0.5;
    const Real shrunk =
        Rounds || factor != 0 ? quotient(centre, scale) : quotient(centre * before, after);

    if constexpr (Kind == coordinates_kind::align_corners) {
      return outputs == 1 ? Real{0}
                          : rounded<Rounds>(quotient(rounded<Rounds>(x * (before - 1)), after - 1));
    } else if constexpr (Kind == coordinates_kind::half_pixel_symmetric) {
      const Real adjustment = rounded<Rounds>(quotient(after, rounded<Rounds>(before * scale)));
      const Real shift =
          Rounds || factor != 0 ? before / 2 * rounded<Rounds>(1 - adjustment) : Real{0};
      return rounded<Rounds>(as_written(rounded<Rounds>(shift) + shrunk) - 0.5);
    } else if constexpr (Kind == coordinates_kind::asymmetric ||
                         Kind == coordinates_kind::tf_half_pixel_for_nn) {
      return rounded<Rounds>(shrunk);
    } else {
      const bool is_lone = Kind == coordinates_kind::pytorch_half_pixel && outputs == 1;
      return is_lone ? Real{0} : rounded<Rounds>(rounded<Rounds>(shrunk) - 0.5);
    }
  }

  LOOMTILE_HOST_DEVICE Real clamped(Real place) const {
    const auto last = static_cast<Real>(inputs - 1);
    return place < 0 ? Real{0} : last < place ? last : place;
  }

  /// The input that output `place` copies. The last bit of a coordinate can decide that, so this
  /// follows onnxruntime exactly: it uses float arithmetic, in which 1 / (1.0f / 3) is 3, and the
  /// same margin around a tie.
  template <coordinates_kind Kind, rounding_kind Rounding>
  LOOMTILE_HOST_DEVICE index_t nearest(index_t place) const {
    if (factor == 0 && inputs == outputs) return place;
    constexpr double margin = 1e-6;
    const Real inside = clamped(source<Kind, true>(place));
    const auto below = static_cast<index_t>(inside);
    const Real part = inside - static_cast<Real>(below);
    const bool goes_up = Rounding == rounding_kind::ceil ? 0 < part
                         : Rounding == rounding_kind::prefer_ceil
                             ? !(part < 0.5 - margin)
                             : Rounding == rounding_kind::prefer_floor && 0.5 + margin < part;
    return goes_up ? below + 1 : below;
  }

  index_t inputs;
  index_t outputs;
  Real factor;  ///< zero where the extents alone decide

 private:
  template <bool Rounds>
  LOOMTILE_HOST_DEVICE static Real rounded(Real exact) {
    return as_written(Rounds ? in_float(exact) : exact);
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
