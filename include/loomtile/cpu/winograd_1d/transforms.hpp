// Winograd's F(4, r) for r from 2 to 5, on vectors of channels. It evaluates polynomials at 1, 2
// and 1/2, at their negatives, at 0 and at infinity, or at as many of those as it needs.
#pragma once

#include <utility>

#include "loomtile/cpu/winograd_1d/layout.hpp"

namespace loomtile::inline LOOMTILE_ISA::detail {

inline constexpr int max_signal_points = 8;

/// The transforms as matrices. The points go in pairs x and -x, then 0 if their number is even, and
/// then infinity.
struct signal_transform {
  constexpr explicit signal_transform(int count) : points(count), pairs((count - 1) / 2) {
    constexpr double sizes[] = {1, 2, 0.5};
    const int last = points - 1;
    for (int i = 0; i < 2 * pairs; ++i) place[i] = i % 2 == 0 ? sizes[i / 2] : -sizes[i / 2];
    // A point's input is weighted by the polynomial that is zero at all the other points.
    for (int i = 0; i < points; ++i) {
      input[i][0] = 1;
      for (int other = 0; other < last; ++other) {
        for (int j = last; other != i && j >= 0; --j)
          input[i][j] = (j > 0 ? input[i][j - 1] : 0) - place[other] * input[i][j];
      }
    }
    for (int i = 1; i < 2 * pairs; i += 2) {
      for (int j = 0; j < points; ++j)
        input[i][j] = j % 2 == 0 ? input[i - 1][j] : -input[i - 1][j];
    }
  }

  constexpr double power(int point, int exponent) const {
    return exponent == 0 ? 1 : place[point] * power(point, exponent - 1);
  }

  /// A tap's share in the weight at a point.
  constexpr double filter(int point, int tap) const {
    if (point == points - 1) return tap == points - signal_patch ? 1 : 0;
    double value = 0;
    for (int j = 0; j < points; ++j) value += input[point][j] * power(point, j);
    return power(point, tap) / value;
  }

  int points, pairs;
  double place[max_signal_points]{};
  double input[max_signal_points][max_signal_points]{};  ///< by point and input
};

/// Rows of adjacent channels, one for each of some patches. Strides are in floats.
struct patch_rows {
  float* first;
  index_t patch;  ///< from one patch to the next
  index_t part;   ///< from one of a patch's inputs, points or outputs to the next
};

/// `channels` is whole vectors.
using signal_function = void (*)(patch_rows from, patch_rows to, index_t patches, index_t channels);

template <class V, int Points>
class signal_transforms {
  static constexpr signal_transform matrices{Points};
  static constexpr int paired = 2 * matrices.pairs;

 public:
  LOOMTILE_KERNEL static void input(patch_rows from, patch_rows to, index_t patches,
                                    index_t channels) {
    each_vector<Points, Points>(from, to, patches, channels, [](auto& x, auto& y) LOOMTILE_INLINE {
      for_each_index<Points>([&]<int Point>() LOOMTILE_INLINE {
        constexpr auto even = [](int j) { return j % 2 == 0 ? matrices.input[Point][j] : 0; };
        constexpr auto odd = [](int j) { return j % 2 == 1 ? matrices.input[Point][j] : 0; };
        if constexpr (Point >= paired) {
          y[Point] = weighted(x, [](int j) { return matrices.input[Point][j]; });
        } else if constexpr (Point % 2 == 0) {
          y[Point] = weighted(x, even) + weighted(x, odd);
          y[Point + 1] = weighted(x, even) - weighted(x, odd);
        }
      });
    });
  }

  LOOMTILE_KERNEL static void output(patch_rows from, patch_rows to, index_t patches,
                                     index_t channels) {
    each_vector<Points, signal_patch>(
        from, to, patches, channels, [](auto& x, auto& y) LOOMTILE_INLINE {
          // A pair's sum serves the even powers, and its difference the odd ones.
          for_each_index<matrices.pairs>([&]<int Pair>() LOOMTILE_INLINE {
            const V sum = x[2 * Pair] + x[2 * Pair + 1];
            x[2 * Pair + 1] = x[2 * Pair] - x[2 * Pair + 1];
            x[2 * Pair] = sum;
          });
          for_each_index<signal_patch>([&]<int Output>() LOOMTILE_INLINE {
            y[Output] = weighted(x, [](int i) -> double {
              if (i == Points - 1) return Output == signal_patch - 1 ? 1 : 0;
              return i % 2 == Output % 2 ? matrices.power(i - i % 2, Output) : 0;
            });
          });
        });
  }

 private:
  template <int Count>
  LOOMTILE_INLINE static void for_each_index(auto visit) {
    [&]<int... Index>(std::integer_sequence<int, Index...> /*all*/) LOOMTILE_INLINE {
      (visit.template operator()<Index>(), ...);
    }(std::make_integer_sequence<int, Count>{});
  }

  /// The sum of `Weight{}(j) * x[j]`. It leaves out weights of 0, and starts from the last term,
  /// whose weight is mostly 1.
  template <class Weight>
  LOOMTILE_INLINE static V weighted(const V (&x)[Points], Weight /*weight*/) {
    V sum(0.0F);
    bool is_first = true;
    for_each_index<Points>([&]<int Back>() LOOMTILE_INLINE {
      constexpr auto factor = static_cast<float>(Weight{}(Points - 1 - Back));
      const V value = x[Points - 1 - Back];
      if constexpr (factor == 1) {
        sum = std::exchange(is_first, false) ? value : sum + value;
      } else if constexpr (factor != 0) {
        sum = std::exchange(is_first, false) ? V(factor) * value
                                             : multiply_add(V(factor), value, sum);
      }
    });
    return sum;
  }

  template <int Ins, int Outs>
  LOOMTILE_INLINE static void each_vector(patch_rows from, patch_rows to, index_t patches,
                                          index_t channels, auto transform) {
    for (; patches > 0; --patches, from.first += from.patch, to.first += to.patch) {
      for (index_t channel = 0; channel < channels; channel += V::lanes) {
        V x[Ins];
        V y[Outs];
        for_each_index<Ins>([&]<int I>() LOOMTILE_INLINE {
          x[I] = V::load(from.first + channel + I * from.part).in_register();
        });
        transform(x, y);
        for_each_index<Outs>([&]<int I>()
                                 LOOMTILE_INLINE { y[I].store(to.first + channel + I * to.part); });
      }
    }
  }
};

}  // namespace loomtile::inline LOOMTILE_ISA::detail
