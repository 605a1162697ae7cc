// A lookup table, such as a tone curve, on an image of bytes.
#pragma once

#include "entry.hpp"

namespace gallery {

template <int Height = 1080, int Width = 1920>
struct lookup {
  static constexpr std::tuple inputs{lt::input<"image", lt::u8, Height, Width>,
                                     lt::input<"table", lt::u8, 256>};

  static constexpr auto formula(auto image, auto table) {
    constexpr auto y = lt::index_var<"y">;
    constexpr auto x = lt::index_var<"x">;
    return lt::compute<y, x>(table(image(y, x)));
  }

  static void loops(const lt::u8* image, const lt::u8* table, lt::u8* __restrict mapped) {
    for (int pixel = 0; pixel < Height * Width; ++pixel) mapped[pixel] = table[image[pixel]];
  }
};

}  // namespace gallery
