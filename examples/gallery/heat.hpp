// One explicit step of the heat equation in a volume with insulated walls.
#pragma once

#include "entry.hpp"

namespace gallery {

template <int Depth = 128, int Height = 128, int Width = 128>
struct heat {
  static constexpr std::tuple inputs{lt::input<"now", float, Depth, Height, Width>,
                                     lt::input<"rate", float>};

  static constexpr auto formula(auto now, auto rate) {
    constexpr auto z = lt::index_var<"z">;
    constexpr auto y = lt::index_var<"y">;
    constexpr auto x = lt::index_var<"x">;
    const auto u = now | lt::pad(lt::pads<1, 1, 1, 1, 1, 1>, lt::border::edge);
    const auto own = u(z + 1_c, y + 1_c, x + 1_c);
    const auto around = u(z, y + 1_c, x + 1_c) + u(z + 2_c, y + 1_c, x + 1_c) +
                        u(z + 1_c, y, x + 1_c) + u(z + 1_c, y + 2_c, x + 1_c) +
                        u(z + 1_c, y + 1_c, x) + u(z + 1_c, y + 1_c, x + 2_c);
    return lt::compute<z, y, x>(own + rate * (around - lt::lit<6> * own));
  }

  static void loops(const float* now, const float* rate, float* __restrict next) {
    for (int z = 0; z < Depth; ++z) {
      for (int y = 0; y < Height; ++y) {
        const int start = (z * Height + y) * Width;
        const float* row = now + start;
        const float* front = z > 0 ? row - Height * Width : row;
        const float* back = z < Depth - 1 ? row + Height * Width : row;
        const float* above = y > 0 ? row - Width : row;
        const float* below = y < Height - 1 ? row + Width : row;
        const auto cell = [&](int left, int x, int right) {
          const float around = front[x] + back[x] + above[x] + below[x] + row[left] + row[right];
          next[start + x] = row[x] + *rate * (around - 6 * row[x]);
        };
        cell(0, 0, 1);
        for (int x = 1; x < Width - 1; ++x) cell(x - 1, x, x + 1);
        cell(Width - 2, Width - 1, Width - 1);
      }
    }
  }
};

}  // namespace gallery
