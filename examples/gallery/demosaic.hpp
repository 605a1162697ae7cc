// A bilinear Bayer demosaic. Even rows of the sensor are red, green, ..., and odd rows are green,
// blue, .... A colour that a pixel lacks is the mean of the nearest pixels that have it.
#pragma once

#include "entry.hpp"

namespace gallery {

template <int Height = 1080, int Width = 1920>
struct demosaic {
  static constexpr std::tuple inputs{lt::input<"raw", lt::u8, Height, Width>};

  static constexpr auto formula(auto raw) {
    constexpr auto c = lt::index_var<"c", 3>;
    constexpr auto y = lt::index_var<"y">;
    constexpr auto x = lt::index_var<"x">;
    // A reflected border continues the pattern of colours.
    const auto p = raw | lt::cast<lt::u16>() | lt::pad(lt::pads<1, 1, 1, 1>, lt::border::reflect);
    const auto own = p(y + 1_c, x + 1_c);
    const auto beside = p(y + 1_c, x) + p(y + 1_c, x + 2_c);
    const auto upright = p(y, x + 1_c) + p(y + 2_c, x + 1_c);
    const auto corners = p(y, x) + p(y, x + 2_c) + p(y + 2_c, x) + p(y + 2_c, x + 2_c);
    const auto across = (beside + lt::lit<1>) / lt::lit<2>;
    const auto down = (upright + lt::lit<1>) / lt::lit<2>;
    const auto cross = (beside + upright + lt::lit<2>) / lt::lit<4>;
    const auto diagonal = (corners + lt::lit<2>) / lt::lit<4>;

    const auto by_site = [&](auto on_red, auto in_red_row, auto in_blue_row, auto on_blue) {
      return lt::where(y % 2_c == 0_c, lt::where(x % 2_c == 0_c, on_red, in_red_row),
                       lt::where(x % 2_c == 0_c, in_blue_row, on_blue));
    };
    const auto red = by_site(own, across, down, diagonal);
    const auto green = by_site(cross, own, own, cross);
    const auto blue = by_site(diagonal, down, across, own);
    return lt::compute<c, y, x>(
        lt::cast<lt::u8>(lt::where(c == 0_c, red, lt::where(c == 1_c, green, blue))));
  }

  static void loops(const lt::u8* raw, lt::u8* __restrict rgb) {
    for (int y = 0; y < Height; ++y) {
      const lt::u8* row = raw + y * Width;
      const lt::u8* above = y > 0 ? row - Width : row + Width;
      const lt::u8* below = y < Height - 1 ? row + Width : row - Width;
      // Besides green, a row has one colour and lacks the other.
      lt::u8* present = rgb + (y % 2 * 2 * Height + y) * Width;
      lt::u8* green = rgb + (Height + y) * Width;
      lt::u8* absent = rgb + ((2 - y % 2 * 2) * Height + y) * Width;
      const auto pixel = [&](int left, int x, int right) {
        const int own = row[x];
        const int beside = row[left] + row[right];
        const int upright = above[x] + below[x];
        const int corners = above[left] + above[right] + below[left] + below[right];
        const bool is_green = (x + y) % 2 != 0;
        present[x] = static_cast<lt::u8>(is_green ? (beside + 1) / 2 : own);
        green[x] = static_cast<lt::u8>(is_green ? own : (beside + upright + 2) / 4);
        absent[x] = static_cast<lt::u8>(is_green ? (upright + 1) / 2 : (corners + 2) / 4);
      };
      pixel(1, 0, 1);
      for (int x = 1; x < Width - 1; ++x) pixel(x - 1, x, x + 1);
      pixel(Width - 2, Width - 1, Width - 2);
    }
  }
};

}  // namespace gallery
