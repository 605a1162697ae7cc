// A guided bilateral filter: a mean of each pixel's neighbours, which count for less the farther
// they are, and the more they differ from it in the guide. Both sigmas are given at each run.
#pragma once

#include <cmath>

#include "entry.hpp"

namespace gallery {

template <int Height = 720, int Width = 1280, int Radius = 2>
struct bilateral {
  static constexpr std::tuple inputs{
      lt::input<"image", float, Height, Width>, lt::input<"guide", float, Height, Width>,
      lt::input<"sigma_space", float>, lt::input<"sigma_range", float>};

  static constexpr auto formula(auto image, auto guide, auto sigma_space, auto sigma_range) {
    constexpr auto y = lt::index_var<"y">;
    constexpr auto x = lt::index_var<"x">;
    constexpr auto r = lt::index_var<"r", 2 * Radius + 1>;
    constexpr auto s = lt::index_var<"s", 2 * Radius + 1>;
    constexpr auto around = lt::pad(lt::pads<Radius, Radius, Radius, Radius>, lt::border::edge);
    const auto space = lt::lit<-0.5F> / (sigma_space * sigma_space);
    const auto range = lt::lit<-0.5F> / (sigma_range * sigma_range);

    const auto dy = lt::cast<float>(r) - lt::lit<Radius>;
    const auto dx = lt::cast<float>(s) - lt::lit<Radius>;
    const auto step = (guide | around)(y + r, x + s) - guide(y, x);
    const auto weight = lt::exp((dy * dy + dx * dx) * space + step * step * range);
    return lt::compute<y, x>(lt::sum_over<r, s>(weight * (image | around)(y + r, x + s)) /
                             lt::sum_over<r, s>(weight));
  }

  static void loops(const float* image, const float* guide, const float* sigma_space,
                    const float* sigma_range, float* __restrict smooth) {
    const float space = -0.5F / (*sigma_space * *sigma_space);
    const float range = -0.5F / (*sigma_range * *sigma_range);
    for (int y = 0; y < Height; ++y) {
      for (int x = 0; x < Width; ++x) {
        float sum = 0;
        float weights = 0;
        for (int dy = -Radius; dy <= Radius; ++dy) {
          const int row = std::clamp(y + dy, 0, Height - 1) * Width;
          for (int dx = -Radius; dx <= Radius; ++dx) {
            const int neighbour = row + std::clamp(x + dx, 0, Width - 1);
            const float step = guide[neighbour] - guide[y * Width + x];
            const float weight =
                std::exp(static_cast<float>(dy * dy + dx * dx) * space + step * step * range);
            sum += weight * image[neighbour];
            weights += weight;
          }
        }
        smooth[y * Width + x] = sum / weights;
      }
    }
  }
};

}  // namespace gallery
