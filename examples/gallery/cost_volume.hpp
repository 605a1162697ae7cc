// A stereo cost volume: how well each pixel of the right view matches the left view's pixel at each
// disparity. Past the edge of the left view there is no match.
#pragma once

#include "entry.hpp"

namespace gallery {

template <int Channels = 32, int Height = 96, int Width = 312, int Disparities = 48>
struct cost_volume {
  static constexpr std::tuple inputs{lt::input<"left", float, Channels, Height, Width>,
                                     lt::input<"right", float, Channels, Height, Width>};

  static constexpr auto formula(auto left, auto right) {
    constexpr auto c = lt::index_var<"c">;
    constexpr auto y = lt::index_var<"y">;
    constexpr auto x = lt::index_var<"x">;
    constexpr auto d = lt::index_var<"d", Disparities>;
    const auto wide = left | lt::pad(lt::pads<0, Disparities - 1>);
    return lt::compute<d, y, x>(lt::sum_over<c>(wide(c, y, x + d) * right(c, y, x)));
  }

  static void loops(const float* left, const float* right, float* __restrict cost) {
    for (int y = 0; y < Height; ++y) {
      for (int d = 0; d < Disparities; ++d) {
        float* sums = cost + (d * Height + y) * Width;
        std::fill_n(sums, Width, 0.0F);
        for (int c = 0; c < Channels; ++c) {
          const int row = (c * Height + y) * Width;
          for (int x = 0; x < Width - d; ++x) sums[x] += left[row + x + d] * right[row + x];
        }
      }
    }
  }
};

}  // namespace gallery
