// Operators of a user's own, at each level. They serve the CPU and, from a .cu file, CUDA.
#pragma once

#include <loomtile/loomtile.hpp>
#include <string_view>

namespace mine {

namespace lt = loomtile;

/// Level 1: a function over expressions.
constexpr auto swish(auto x) { return x * lt::sigmoid(x); }

/// Level 2, for `map`: V is a float on a GPU, and a SIMD vector on the CPU.
struct leaky {
  static constexpr std::string_view name = "leaky";

  template <class V>
  LOOMTILE_HOST_DEVICE V operator()(V x, V slope) const {
    return lt::math::select(x < 0, slope * x, x);
  }
};

/// Level 2, for `stencil`: with each row sorted, the median of nine lies among three.
struct median {
  static constexpr std::string_view name = "median";

  template <class V>
  LOOMTILE_HOST_DEVICE V operator()(const lt::window_cells<V, 3, 3>& cells) const {
    using lt::math::max, lt::math::min;
    const auto low = [&](int row) { return min(min(cells(row, 0), cells(row, 1)), cells(row, 2)); };
    const auto high = [&](int row) {
      return max(max(cells(row, 0), cells(row, 1)), cells(row, 2));
    };
    const auto middle = [&](int row) {
      return of_three(cells(row, 0), cells(row, 1), cells(row, 2));
    };
    return of_three(max(max(low(0), low(1)), low(2)), of_three(middle(0), middle(1), middle(2)),
                    min(min(high(0), high(1)), high(2)));
  }

  template <class V>
  LOOMTILE_HOST_DEVICE static V of_three(V a, V b, V c) {
    return lt::math::max(lt::math::min(a, b), lt::math::min(lt::math::max(a, b), c));
  }
};

/// Level 3: a whole operator.
struct bias_add_op : lt::custom_op {
  static constexpr std::string_view name = "my_bias_add";
  static constexpr int arity = 2;

  static constexpr lt::tensor_type shape(lt::message& why, const lt::tensor_type& x,
                                         const lt::tensor_type& bias) {
    const bool floats = x.element == lt::dtype::f32 && bias.element == lt::dtype::f32;
    if (floats && x.rank() == 4 && bias.shape == lt::extents{x[1]}) return x;
    return lt::refuse(why, {"it takes a float image and a float for each channel, not ", x.shape,
                            " and ", bias.shape});
  }

  /// The definition, which any target can run.
  LOOMTILE_HOST_DEVICE static float at(const lt::position& index, const auto& x, const auto& bias) {
    return x[index] + bias(index[1]);
  }

  /// The kernel that target::cpu calls in its place. Views may have any strides.
  static void run_on_cpu(lt::tensor_view<float> out, lt::tensor_view<const float> x,
                         lt::tensor_view<const float> bias) {
    for (lt::index_t n = 0; n < out.extent(0); ++n) {
      for (lt::index_t c = 0; c < out.extent(1); ++c) {
        const float addend = bias(c);
        for (lt::index_t h = 0; h < out.extent(2); ++h) {
          for (lt::index_t w = 0; w < out.extent(3); ++w) out(n, c, h, w) = x(n, c, h, w) + addend;
        }
      }
    }
  }
};

inline constexpr lt::function_for<bias_add_op> bias_add{};

}  // namespace mine
