// The assignment of k-means: for each point, which centre is nearest. Of equals, the first wins.
#pragma once

#include "entry.hpp"

namespace gallery {

template <int Points = 16384, int Centres = 64, int Features = 32>
struct k_means {
  static constexpr std::tuple inputs{lt::input<"points", float, Points, Features>,
                                     lt::input<"centres", float, Centres, Features>};

  static constexpr auto formula(auto points, auto centres) {
    constexpr auto i = lt::index_var<"i">;
    constexpr auto j = lt::index_var<"j">;
    constexpr auto k = lt::index_var<"k">;
    const auto gap = points(i, k) - centres(j, k);
    return lt::compute<i>(lt::argmin_over<j>(lt::sum_over<k>(gap * gap)));
  }

  static void loops(const float* points, const float* centres, lt::i64* __restrict nearest) {
    // A compiler may not reorder a sum of floats, so it can only vectorise across the centres.
    float by_feature[Features][Centres];
    for (int j = 0; j < Centres; ++j) {
      for (int k = 0; k < Features; ++k) by_feature[k][j] = centres[j * Features + k];
    }
    for (int i = 0; i < Points; ++i) {
      float distances[Centres] = {};
      for (int k = 0; k < Features; ++k) {
        for (int j = 0; j < Centres; ++j) {
          const float gap = points[i * Features + k] - by_feature[k][j];
          distances[j] += gap * gap;
        }
      }
      nearest[i] = 0;
      float least = distances[0];
      for (int j = 1; j < Centres; ++j) {
        if (distances[j] < least) {
          least = distances[j];
          nearest[i] = j;
        }
      }
    }
  }
};

}  // namespace gallery
